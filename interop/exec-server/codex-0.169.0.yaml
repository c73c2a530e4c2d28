version: 1
roles:
  exec-server:
    command: [../../.interop/codex-0.169.0/node_modules/.bin/codex, exec-server]
baseline: codex-0.169.0.baseline.yaml
strict: true
