version: 1
known:
  - rule: code-mode/spans/wait-joins-the-caller
    reason: The wait span starts a trace of its own, even when the call has a traceparent.
  - rule: code-mode/teardown/closing-a-session-closes-its-cells
    reason: After CloseSession the event stream ends with no cell_closed for the live cells.
  - rule: code-mode/teardown/heap-limit-fails-one-cell
    reason: max_heap_size_bytes is accepted and has no effect.
  - rule: code-mode/protocol/heartbeats-are-sent
    reason: No heartbeat comes; this release predates the field that asks for them.
  - rule: code-mode/protocol/mcp-result-is-not-repeated
    reason: text() keeps the repeated content; this release predates the field that marks a result as MCP.
