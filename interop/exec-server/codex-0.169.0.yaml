version: 1
roles:
  exec-server:
    command: [./server, "0.169.0"]
baseline: codex-0.169.0.baseline.yaml
strict: true
