# @agentclientprotocol/codex-acp 2.13.0
version: 1
known:
  - rule: app-client/protocol/failed-turn-is-an-error
    reason: A failed turn ends with the stop reason end_turn.
  - rule: app-client/protocol/bad-messages-never-hang
    reason: After a turn/start response with no turn id, the prompt is never answered.
  - rule: app-client/protocol/missing-binary-is-a-spawn-error
    reason: It prints ENOENT on stderr, answers nothing and exits with status 0.
  - rule: app-client/privacy/provider-text-is-not-echoed
    reason: The provider's message becomes the agent's output.
  - rule: app-client/privacy/rpc-error-key-is-not-echoed
    reason: The message of the JSON-RPC error becomes the details of its own.
  - rule: app-client/privacy/stderr-key-is-not-echoed
    reason: An early-exit error quotes stderr as it is.
  - rule: app-client/teardown/deadline-stops-the-group-gracefully
    reason: After a cancel it takes 7 s to exit, and it signals only the server, so a descendant is left.
  - rule: app-client/teardown/cancel-escalates
    reason: It never sends SIGKILL, and stays up as long as the server does.
  - rule: app-client/teardown/descendants-end-with-the-call
    reason: It signals only the server, so descendants are left.
  - rule: app-client/teardown/descendants-end-after-a-failure
    reason: It ends only the server, so a descendant is left after a failed turn.
  - rule: app-client/teardown/deaf-server-ends-with-the-call
    reason: It never sends SIGKILL, and stays up as long as the server does.
  - rule: app-client/teardown/cancel-does-not-wait-for-the-turn
    reason: After session/cancel it waits for turn/completed without a limit.
  - rule: app-client/teardown/closed-stdout-ends-the-call
    reason: The end of the server's stdout does not answer the prompt.
  - rule: app-client/teardown/owner-death-stops-the-server
    reason: It has no supervisor, so a descendant of the server outlives a killed editor.
