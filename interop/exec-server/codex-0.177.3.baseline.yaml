version: 1
known:
  - rule: exec-server/protocol/tty-signal-exit-code
    reason: Any death by signal on a tty is reported as exit code 1.
  - rule: exec-server/privacy/spans-carry-no-process-id
    reason: The client's processId is exported as the span attribute process.id.
  - rule: exec-server/privacy/unknown-method-is-not-exported
    reason: An unknown method's name is exported as the span attribute method.
  - rule: exec-server/teardown/terminate-after-exit-kills-the-group
    reason: Once the child has exited, process/terminate signals nothing.
  - rule: exec-server/teardown/blocked-write-does-not-block-terminate
    reason: A blocked process/write holds the connection's only request slot.
