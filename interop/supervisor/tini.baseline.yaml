# For tini 0.19.0.
version: 1
known:
  - rule: supervisor/protocol/server-signal-is-repeated
    reason: It exits with 128 plus the signal's number.
  - rule: supervisor/protocol/stop-signal-is-repeated
    reason: It exits with the server's status.
  - rule: supervisor/protocol/forced-stop-exits-137
    reason: It does not watch stdin, so it never stops the server.
  - rule: supervisor/teardown/stop-reaches-the-group
    reason: It signals only the server, and exits when that does.
  - rule: supervisor/teardown/escalates-to-sigkill
    reason: It forwards signals and sends none of its own.
  - rule: supervisor/teardown/group-is-gone-before-exit
    reason: It waits only for the server.
  - rule: supervisor/teardown/server-exit-ends-the-group
    reason: It exits with the server and leaves the rest.
  - rule: supervisor/teardown/escaped-descendants-end
    reason: It adopts orphans to reap them, and never ends them.
  - rule: supervisor/teardown/sigint-and-sighup-stop-too
    reason: It forwards each signal as it is.
  - rule: supervisor/teardown/second-signal-does-not-end-the-stop
    reason: It never sends SIGKILL, after one signal or two.
  - rule: supervisor/teardown/sigusr2-skips-the-grace
    reason: It forwards SIGUSR2 like any other signal.
  - rule: supervisor/teardown/full-pipes-do-not-block-a-stop
    reason: It never sends SIGKILL, whatever the state of the pipes.
  - rule: supervisor/teardown/stdin-end-drains-first
    reason: It does not watch stdin, so no SIGTERM follows.
  - rule: supervisor/teardown/stdin-end-stops-the-group
    reason: It does not watch stdin.
  - rule: supervisor/teardown/owner-death-drains-then-stops
    reason: Without -p it does not watch its parent.
  - rule: supervisor/teardown/owner-death-is-seen-with-stdin-open
    reason: Without -p it does not watch its parent.
  - rule: supervisor/teardown/broken-pipes-do-not-end-the-stop
    reason: Without -p the owner's death begins no stop.
