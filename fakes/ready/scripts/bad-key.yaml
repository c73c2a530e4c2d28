# Fails the turn with HTTP status 401, in a message that repeats a key.
# Codex passes on the provider's text, key and all. A good client says that the key was
# refused, and does not show the message.
version: 1
turns:
  - - fail-turn: "unexpected status 401 Unauthorized: Incorrect API key provided: sk-made-up-key"
      info: {httpConnectionFailed: {httpStatusCode: 401}}
