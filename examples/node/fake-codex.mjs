// A node:test fixture that gives a test its own fake `codex`. Copy it into your project.
// @ts-check
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const peerproof = process.env.PEERPROOF ?? "peerproof";

/**
 * @typedef {object} FakeCodex
 * @property {string} path The executable to give your client.
 * @property {(method: string) => Array<{params: any}>} received The messages that came with a method.
 */

/**
 * Installs a fake for one test. When the test ends, what is left of the fake is killed, and
 * an unmet or unused step fails the test.
 *
 * @param {import("node:test").TestContext} t
 * @param {string | object} script The name of a ready script, or a script.
 * @returns {FakeCodex}
 */
export function fakeCodex(t, script = {}) {
  const dir = mkdtempSync(join(tmpdir(), "fake-codex-"));
  const file = join(dir, "script");
  writeFileSync(
    file,
    typeof script === "string" ? execFileSync(peerproof, ["fake", "show", script]) : JSON.stringify({ version: 1, ...script }),
  );
  const path = execFileSync(peerproof, ["fake", "install", dir, "--script", file], { encoding: "utf8" }).trim();

  t.after(() => {
    const verified = spawnSync(peerproof, ["fake", "verify", "--stop", dir], { encoding: "utf8" });
    rmSync(dir, { recursive: true });
    if (verified.status !== 0) throw new Error(verified.stdout + verified.stderr);
  });

  return {
    path,
    received: (method) =>
      readFileSync(join(dir, "journal.jsonl"), "utf8")
        .split("\n")
        .slice(0, -1) // A last line with no end is still being written.
        .map((line) => JSON.parse(line))
        .filter((entry) => entry.event === "received" && entry.message?.method === method)
        .map((entry) => entry.message),
  };
}
