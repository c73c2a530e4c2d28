"""A unittest fixture that gives a test its own fake `codex`. Copy it into your project."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

PEERPROOF = os.environ.get("PEERPROOF", "peerproof")


def peerproof(*args: str | Path) -> str:
    """Runs the command. What it says on failure becomes the test's message."""
    done = subprocess.run([PEERPROOF, *args], capture_output=True, encoding="utf-8", check=False)
    if done.returncode != 0:
        raise AssertionError(done.stdout + done.stderr)
    return done.stdout


class FakeCodex:
    """A fake for one test, from a script or the name of a ready one.

    When the test ends, what is left of the fake is killed, and an unmet or unused step
    fails the test.
    """

    def __init__(self, test: unittest.TestCase, script: str | dict[str, Any]) -> None:
        folder = tempfile.TemporaryDirectory(prefix="fake-codex-")
        test.addCleanup(folder.cleanup)
        self._dir = Path(folder.name)
        source = peerproof("fake", "show", script) if isinstance(script, str) else json.dumps({"version": 1, **script})
        (self._dir / "script").write_text(source, encoding="utf-8")
        #: The executable to give your client.
        self.path = peerproof("fake", "install", self._dir, "--script", self._dir / "script").strip()
        test.addCleanup(peerproof, "fake", "verify", "--stop", self._dir)

    def received(self, method: str) -> list[dict[str, Any]]:
        """Lists the messages that came with a method."""
        # A last line with no end is still being written.
        entries = map(json.loads, (self._dir / "journal.jsonl").read_bytes().split(b"\n")[:-1])
        return [e["message"] for e in entries if e["event"] == "received" and e.get("message", {}).get("method") == method]
