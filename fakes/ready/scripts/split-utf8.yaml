# Cuts its output inside every multi-byte character.
# A client that decodes each read by itself gets U+FFFD in place of the text.
version: 1
turns:
  - - together:
        - say: "naïve 日本語 🙂"
      split-characters: true
      pause: 10ms
