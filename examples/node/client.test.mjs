// Run with: node --test examples/node/client.test.mjs
// @ts-check
import assert from "node:assert/strict";
import test from "node:test";

import { ask } from "./client.mjs";
import { fakeCodex } from "./fake-codex.mjs";

test("sends the prompt and returns the answer", async (t) => {
  const codex = fakeCodex(t, { turns: [[{ say: "Paris", chunk: 2 }]] });

  assert.equal(await ask(codex.path, "The capital of France?"), "Paris");
  assert.equal(codex.received("turn/start")[0].params.input[0].text, "The capital of France?");
});

test("declines to run a command", async (t) => {
  const codex = fakeCodex(t, { turns: [[{ approve: "rm -r build", decision: "decline" }, { say: "Very well." }]] });

  assert.equal(await ask(codex.path, "Tidy up."), "Very well.");
});

test("joins characters that are cut in two", async (t) => {
  assert.equal(await ask(fakeCodex(t, "split-utf8").path, "Hello"), "naïve 日本語 🙂");
});

test("notices that the server has died", async (t) => {
  await assert.rejects(ask(fakeCodex(t, "death-mid-turn").path, "Hello"), /exited before the turn ended/);
});

test("does not show a key that was refused", async (t) => {
  await assert.rejects(ask(fakeCodex(t, "bad-key").path, "Hello"), (error) => /401/.test(String(error)) && !/sk-/.test(String(error)));
});
