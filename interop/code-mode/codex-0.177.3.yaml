version: 1
roles:
  code-mode:
    command: [./host, "0.177.3"]
    transports: [grpc, grpc-tcp]
baseline: codex-0.177.3.baseline.yaml
strict: true
