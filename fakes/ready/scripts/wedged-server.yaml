# Stops mid-turn, and ignores interrupts, the end of stdin and SIGTERM.
# Only SIGKILL ends it, and the same goes for its child. A good client gives up on the
# turn in time, and leaves neither process running.
version: 1
ignore: [stdin-end, sigterm, sigint, sighup]
on:
  - method: turn/interrupt
    optional: true
turns:
  - - spawn: child
      ignore: [sigterm, sigint, sighup]
    - hang: forever
