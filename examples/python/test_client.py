"""Run with: python3 -m unittest discover examples/python"""

import unittest

from client import TurnFailed, ask
from fake_codex import FakeCodex


class ClientTest(unittest.TestCase):
    def test_sends_the_prompt_and_returns_the_answer(self) -> None:
        codex = FakeCodex(self, {"turns": [[{"say": "Paris", "chunk": 2}]]})

        self.assertEqual(ask(codex.path, "The capital of France?"), "Paris")
        self.assertEqual(codex.received("turn/start")[0]["params"]["input"][0]["text"], "The capital of France?")

    def test_keeps_events_that_come_before_the_response(self) -> None:
        self.assertEqual(ask(FakeCodex(self, "early-events").path, "Hello"), "early")

    def test_declines_a_command(self) -> None:
        self.assertIn("decline", ask(FakeCodex(self, "approval").path, "Clean up"))

    def test_reports_a_rate_limit(self) -> None:
        with self.assertRaisesRegex(TurnFailed, "429"):
            ask(FakeCodex(self, "rate-limit").path, "Hello")

    def test_notices_that_the_server_has_died(self) -> None:
        with self.assertRaisesRegex(TurnFailed, "exited before the turn ended"):
            ask(FakeCodex(self, "death-mid-turn").path, "Hello")
