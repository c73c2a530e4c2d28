version: 1
roles:
  exec-server:
    command: [../../.interop/codex-0.159.2/node_modules/.bin/codex, exec-server]
baseline: codex-0.159.2.baseline.yaml
strict: true
