version: 1
known:
  - rule: code-mode/protocol/exit-completes-the-cell
    reason: exit() in a timer fails the cell, with the error text __codex_code_mode_exit__.
  - rule: code-mode/protocol/exit-cannot-be-caught
    reason: exit() throws, so catch and finally blocks run.
  - rule: code-mode/protocol/settled-helpers
    reason: This release has no as_settled or stream_settled.
  - rule: code-mode/protocol/content-adds-blocks
    reason: This release has no content().
  - rule: code-mode/teardown/heap-limit-fails-one-cell
    reason: maxHeapSizeBytes is accepted and has no effect.
