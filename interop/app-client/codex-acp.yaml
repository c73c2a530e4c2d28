version: 1
roles:
  app-client:
    command: [node, codex-acp.mjs]
    features: [supervised]
baseline: codex-acp.baseline.yaml
strict: true
