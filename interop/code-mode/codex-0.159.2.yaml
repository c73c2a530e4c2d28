version: 1
roles:
  code-mode:
    command: [./host, "0.159.2"]
    transports: [framed]
baseline: codex-0.159.2.baseline.yaml
strict: true
