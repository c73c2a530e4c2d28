# yaml-language-server: $schema=../../schemas/delegate.schema.json
# A cell gets one tool's answer, and its second call is cancelled with it.
version: 1
steps:
  - open: session
  - execute: |
      text(await tools.add({a: 1, b: 2}));
      yield_control();
      await tools.add({a: 3, b: 4});
    tools: [add]
    cell: cell
    as: run
    no-wait: true
  - expect: tool-call
    params: {tool: add, input: {a: 1, b: 2}}
  - reply: 3
  - await: run
    result: {state: yielded, texts: ["3"]}

  - expect: tool-call
  - terminate: ${cell}
    result: {state: terminated}
  - expect: tool-cancelled
    params: {input: {a: 3}}
  - expect: cell-closed
