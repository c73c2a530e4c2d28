version: 1
roles:
  code-mode:
    command: [./host, "0.169.0"]
    transports: [grpc, grpc-tcp, framed]
baseline: codex-0.169.0.baseline.yaml
strict: true
