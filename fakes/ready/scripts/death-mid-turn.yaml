# Exits with status 1 in the middle of the agent's message.
# A good client reports the death at once, and does not wait for turn/completed.
version: 1
turns:
  - - notify: item/started
      params:
        threadId: ${thread}
        turnId: ${turn}
        item: {type: agentMessage, id: message-1, text: ""}
    - notify: item/agentMessage/delta
      params:
        threadId: ${thread}
        turnId: ${turn}
        itemId: message-1
        delta: "The answer is"
    - stderr: "fatal: the fake dies here\n"
    - exit: 1
