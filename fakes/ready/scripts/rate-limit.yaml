# Retries twice, then fails the first turn with HTTP status 429.
# The next turn succeeds. A good client does not give up at an error with willRetry, and
# calls the final one retryable.
version: 1
turns:
  - - retry: Reconnecting... 1/2
      info: {responseStreamDisconnected: {httpStatusCode: 429}}
    - retry: Reconnecting... 2/2
      info: {responseStreamDisconnected: {httpStatusCode: 429}}
    - fail-turn: "exceeded retry limit, last status: 429 Too Many Requests"
      info: {responseTooManyFailedAttempts: {httpStatusCode: 429}}
