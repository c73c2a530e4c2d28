version: 1
roles:
  exec-server:
    command: [./server, "0.177.3"]
baseline: codex-0.177.3.baseline.yaml
strict: true
