// An adapter for Peerproof's app-client rules. Copy it, and call your own client in `call`.
// The protocol is in docs/adapter-protocol.md.
import { createInterface } from 'node:readline';
import { runTurn } from './client.mjs';

/** An error that the client must hand back unchanged. */
class Token extends Error {}

/** @param {object} message */
const send = (message) => process.stdout.write(`${JSON.stringify(message)}\n`);
const cancel = new AbortController();
/** @type {Array<(result: {content?: object[], isError?: boolean, fatal?: string}) => void>} */
const running = [];

/**
 * Lets the harness play a tool.
 * @param {string} name
 * @param {object} args
 */
async function runTool(name, args) {
  const result = await new Promise((resolve) => send({ type: 'tool', id: running.push(resolve), name, arguments: args }));
  if (result.fatal) throw new Token(result.fatal);
  return result;
}

/** @param {import('./client.mjs').Options} run */
async function call(run) {
  try {
    const tools = run.tools.map((tool) => ({ ...tool, run: (/** @type {object} */ args) => runTool(tool.name, args) }));
    const { text, usage } = await runTurn({ ...run, tools, signal: cancel.signal });
    send({ type: 'done', output: text, usage });
  } catch (error) {
    send({ type: 'done', error: { code: error.code, text: error.message, token: error instanceof Token ? error.message : undefined } });
  }
}

send({ type: 'hello', version: 1, features: ['tools'] });
// This loop keeps the adapter alive after `done`, so that its exit cannot do the cleaning.
for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  if (message.type === 'run') call(message);
  if (message.type === 'cancel') cancel.abort(new Token(message.reason));
  if (message.type === 'toolResult') running[message.id - 1](message);
}
