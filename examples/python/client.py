"""A small client of `codex app-server`. It stands for the code that you want to test."""

from __future__ import annotations

import json
import subprocess
import sys
from typing import Any


class TurnFailed(Exception):
    """The turn gave no answer."""


def ask(codex: str, prompt: str) -> str:
    """Runs one turn and returns the agent's answer. It declines every approval."""
    with subprocess.Popen([codex, "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        stdin, stdout = server.stdin, server.stdout
        assert stdin and stdout

        def send(**message: Any) -> None:
            stdin.write(json.dumps(message).encode() + b"\n")
            stdin.flush()

        answer = ""
        send(id="hello", method="initialize", params={"clientInfo": {"name": "example", "version": "1"}})
        for message in map(json.loads, stdout):
            method, params = message.get("method"), message.get("params")
            if "error" in message:
                raise TurnFailed(f"Codex refused a request: {message['error']['message']}")
            if message.get("id") == "hello":
                send(method="initialized")
                send(id="thread", method="thread/start", params={})
            elif message.get("id") == "thread":
                thread = message["result"]["thread"]["id"]
                send(id="turn", method="turn/start", params={"threadId": thread, "input": [{"type": "text", "text": prompt}]})
            elif method and method.endswith("/requestApproval"):
                send(id=message["id"], result={"decision": "decline"})
            elif method == "item/agentMessage/delta":
                answer += params["delta"]
            elif method == "turn/completed" and params["turn"]["status"] == "completed":
                return answer
            elif method == "turn/completed":
                # Not the error's message, in which the provider may repeat the key.
                raise TurnFailed(f"the turn failed: {(params['turn']['error'] or {}).get('codexErrorInfo')}")
        raise TurnFailed("Codex exited before the turn ended")


if __name__ == "__main__":
    print(ask(*sys.argv[1:]))
