version: 1
roles:
  app-client:
    command: [node, ai-sdk.mjs]
    features: [supervised]
baseline: ai-sdk.baseline.yaml
strict: true
