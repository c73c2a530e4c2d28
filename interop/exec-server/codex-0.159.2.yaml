version: 1
roles:
  exec-server:
    command: [./server, "0.159.2"]
baseline: codex-0.159.2.baseline.yaml
strict: true
