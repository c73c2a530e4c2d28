# ai-sdk-provider-codex-cli 2.2.1
version: 1
known:
  - rule: app-client/protocol/usage-is-the-last-total
    reason: It returns the usage of the last model response, not the total.
  - rule: app-client/protocol/bad-messages-never-hang
    reason: After a turn/start response with no turn id, the call never settles.
  - rule: app-client/privacy/provider-text-is-not-echoed
    reason: It throws the provider's message as it is.
  - rule: app-client/privacy/rpc-error-key-is-not-echoed
    reason: It throws the message of the JSON-RPC error as it is.
  - rule: app-client/privacy/stderr-key-is-not-echoed
    reason: An early-exit error quotes stderr as it is.
  - rule: app-client/teardown/deadline-stops-the-group-gracefully
    reason: It signals only the server, so a descendant is left.
  - rule: app-client/teardown/cancel-escalates
    reason: An abort does not end the wait for initialize.
  - rule: app-client/teardown/early-exit-returns-promptly
    reason: When the server exits during a turn, the call never settles.
  - rule: app-client/teardown/descendants-end-with-the-call
    reason: It signals only the server, so descendants are left.
  - rule: app-client/teardown/descendants-end-after-a-failure
    reason: It signals only the server, so a descendant is left after a failed turn.
  - rule: app-client/teardown/deaf-server-ends-with-the-call
    reason: It never sends SIGKILL.
  - rule: app-client/teardown/closed-stdout-ends-the-call
    reason: The end of the server's stdout does not settle the call.
  - rule: app-client/teardown/owner-death-stops-the-server
    reason: It has no supervisor, so a wedged server and its descendant outlive a killed host.
