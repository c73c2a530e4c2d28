version: 1
roles:
  exec-server:
    command: [../../.interop/codex-0.177.3/node_modules/.bin/codex, exec-server]
baseline: codex-0.177.3.baseline.yaml
strict: true
