# Sends the whole turn before the response to turn/start.
# Real Codex often sends turn/started first. A good client keeps the events of a turn whose
# id it has not been told yet.
version: 1
turns:
  - - say: early
    - usage: {input: 12, output: 4}
    - complete: completed
    - default: {}
