// What the adapters of the two npm clients share.
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

/**
 * @typedef {{codex: string, env: Record<string, string>, model: string, instructions: string,
 *   prompt: string, timeoutMs: number}} Run
 * @typedef {{output: string, usage: {inputTokens?: number, outputTokens?: number}}} Result
 */

/** @param {string} name An installed package, whose main file is returned. */
export const installed = (name) => fileURLToPath(new URL(`../../.interop/app-clients/node_modules/${name}/dist/index.js`, import.meta.url));

class Token extends Error {}

/** @param {object} message */
const send = (message) => process.stdout.write(`${JSON.stringify(message)}\n`);

/**
 * The signal stands for both the deadline and a cancel, as a user of these clients would pass it.
 * @param {(run: Run, signal: AbortSignal) => Promise<Result>} call
 */
export async function serve(call) {
  const stop = new AbortController();
  // Neither client promises to be supervised. The claim lets the suite show what a killed host leaves.
  send({ type: 'hello', version: 1, features: ['supervised'] });
  for await (const line of createInterface({ input: process.stdin })) {
    const message = JSON.parse(line);
    if (message.type === 'cancel') stop.abort(new Token(message.reason));
    if (message.type !== 'run') continue;
    setTimeout(() => stop.abort(new Error('the deadline passed')), message.timeoutMs);
    call(message, stop.signal).then(
      (result) => send({ type: 'done', ...result }),
      (error) => send({ type: 'done', error: { code: String(error.code ?? ''), text: error.message, token: error instanceof Token ? error.message : undefined } }),
    );
  }
  process.exit();
}
