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
  - rule: exec-server/protocol/copy-onto-itself-keeps-file
    reason: fs/copy of a file onto itself succeeds and empties it.
  - rule: exec-server/protocol/missing-sandboxed-program-is-an-error
    reason: The start succeeds, and the sandbox's helper then exits with 101, which is reported as a denial.
  - rule: exec-server/protocol/sandbox-path-may-end-in-a-slash
    reason: The request's task panics, and no reply comes.
  - rule: exec-server/privacy/spans-carry-no-proxy-traffic
    reason: The proxy's spans hold each plain HTTP request's URL, query included, and its User-Agent.
  - rule: exec-server/protocol/spawn-failure-names-its-kind
    reason: A spawn error has no data member.
  - rule: exec-server/protocol/metadata-reaches-the-environment
    reason: metadata sets neither CODEX_THREAD_ID nor CODEX_TOOL_CALL_ID.
