# yaml-language-server: $schema=../../schemas/orchestrator.schema.json
# A process outlives its connection, keeps its caller's trace and leaks none of its input.
version: 1
steps:
  - connect: first
  - trace: caller
  - start: greeter
    argv: [sh, -c, 'echo ready; read name; echo "hello $name"']
  - output: greeter
    contains: ready
  - drop: first

  - connect: second
    resume: first
  - trace: none
  - input: greeter
    data: "Rumpelstiltskin\n"
  - finish: greeter
    stdout: "ready\nhello Rumpelstiltskin\n"
    exit-code: 0

  - span: process/start
    child-of: caller
  - log: codex.exec_server.process_exit
    attributes:
      launch.trace_id: ${caller.traceId}
  - stop: sigterm
  - not-exported: Rumpelstiltskin
