// A small client of `codex app-server`, which stands for yours. It keeps the core and tool rules.
import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * @typedef {{type: 'text', text: string} | {type: 'image', url: string}} Block
 * @typedef {{name: string, description: string, inputSchema: object,
 *   run: (args: object) => Promise<{content?: Block[], isError?: boolean}>}} Tool
 * @typedef {{codex?: string, env: Record<string, string>, model: string, instructions: string, prompt: string,
 *   images: string[], tools: Tool[], timeoutMs: number, graceMs: number, signal: AbortSignal}} Options
 * @typedef {{text: string, usage: {inputTokens: number, outputTokens: number}}} Result
 * @typedef {import('node:child_process').ChildProcess} Server
 */

/**
 * Plays one turn. The server and its process group are gone when it settles.
 * @param {Options} options
 * @returns {Promise<Result>}
 */
export async function runTurn(options) {
  const server = spawn(options.codex ?? 'codex', ['app-server'], { env: options.env, detached: true, stdio: ['pipe', 'pipe', 'ignore'] });
  let deadline;
  try {
    return await new Promise((resolve, reject) => {
      deadline = setTimeout(() => reject(new Error('the deadline passed')), options.timeoutMs);
      options.signal.addEventListener('abort', () => reject(options.signal.reason));
      server.on('error', reject);
      server.stdin.on('error', () => {}); // The end of stdout follows.
      // The last lines come before 'end', but may come after 'exit'. Descendants must not hold the pipe.
      server.stdout.on('end', () => reject(new Error('Codex ended before the turn did')));
      server.on('exit', () => signalGroup(server, 'SIGKILL'));
      converse(server, options, resolve, reject).catch(reject);
    });
  } finally {
    clearTimeout(deadline);
    await stop(server, options.graceMs);
  }
}

/**
 * @param {Server} server
 * @param {Options} options
 * @param {(result: Result) => void} resolve
 * @param {(error: unknown) => void} reject
 */
async function converse(server, { model, instructions, prompt, images, tools }, resolve, reject) {
  const write = (/** @type {object} */ message) => server.stdin.write(`${JSON.stringify(message)}\n`);
  /** @type {Array<(result: any) => void>} */
  const waiting = [];
  const request = (/** @type {string} */ method, /** @type {object} */ params) =>
    new Promise((answered) => write({ id: waiting.push(answered), method, params }));
  /** @type {Map<string, Promise<object>>} */
  const calls = new Map();
  const result = { text: '', usage: { inputTokens: 0, outputTokens: 0 } };
  let threadId;

  readMessages(server.stdout, reject, async ({ id, method, params, result: answer, error }) => {
    if (error) throw new Error(`Codex refused a request with error ${error.code}`);
    if (!method) return waiting[id - 1]?.(answer);
    if (method === 'item/tool/call') {
      if (!calls.has(params.callId)) calls.set(params.callId, callTool(tools, params.tool, params.arguments));
      return write({ id, result: await calls.get(params.callId) });
    }
    if (id !== undefined) return write({ id, error: { code: -32601, message: 'not supported' } });
    if (!threadId || params?.threadId !== threadId) return;
    if (method === 'item/completed' && params.item.type === 'agentMessage') result.text = params.item.text;
    if (method === 'thread/tokenUsage/updated') result.usage = params.tokenUsage.total;
    if (method !== 'turn/completed') return;
    // The error's message is left out, because providers repeat the key in it.
    if (params.turn.status !== 'completed') throw new Error(`the turn ended as ${params.turn.status}`);
    resolve(result);
  });

  await request('initialize', { clientInfo: { name: 'example', version: '1' }, capabilities: { experimentalApi: true } });
  write({ method: 'initialized' });
  const dynamicTools = tools.map(({ name, description, inputSchema }) => ({ type: 'function', name, description, inputSchema }));
  threadId = (await request('thread/start', { model, developerInstructions: instructions, dynamicTools })).thread.id;
  await request('turn/start', { threadId, input: [{ type: 'text', text: prompt }, ...images.map((url) => ({ type: 'image', url }))] });
}

/**
 * Splits at LF only: a readline interface may also split at U+2028.
 * @param {import('node:stream').Readable} stream
 * @param {(error: unknown) => void} reject
 * @param {(message: any) => Promise<unknown>} handle
 */
function readMessages(stream, reject, handle) {
  let rest = '';
  stream.setEncoding('utf8').on('data', (/** @type {string} */ chunk) => {
    const lines = chunk.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) {
      try {
        handle(JSON.parse(line)).catch(reject);
      } catch {
        // Launchers print notices of their own.
      }
    }
  });
}

/**
 * @param {Tool[]} tools
 * @param {string} name
 * @param {object} args
 */
async function callTool(tools, name, args) {
  const { content = [], isError } = await tools.find((tool) => tool.name === name).run(args);
  const contentItems = content.map((block) => (block.type === 'text' ? { type: 'inputText', text: block.text } : { type: 'inputImage', imageUrl: block.url }));
  return { success: !isError, contentItems };
}

/**
 * @param {Server} server
 * @param {number} graceMs
 */
async function stop(server, graceMs) {
  if (server.pid === undefined || server.exitCode !== null || server.signalCode !== null) return;
  const exited = new Promise((resolve) => server.once('exit', resolve));
  server.stdin.end();
  signalGroup(server, 'SIGTERM');
  if (await Promise.race([exited.then(() => false), sleep(graceMs, true, { ref: false })])) signalGroup(server, 'SIGKILL');
  await exited;
}

/**
 * @param {Server} server
 * @param {NodeJS.Signals} signal
 */
function signalGroup(server, signal) {
  try {
    process.kill(-server.pid, signal);
  } catch {
    // The group is empty.
  }
}
