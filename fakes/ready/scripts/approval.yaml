# Asks the client to approve a command, and tells what it decided.
# Nothing is run. The decision "cancel" interrupts the turn, and an error is a refusal.
version: 1
turns:
  - - approve: rm -r build
      reason: The build folder is stale.
      output: "removed build\n"
      as: answer
      # To insist on one answer:
      # decision: decline
    - say: "The client answered: ${answer}"
