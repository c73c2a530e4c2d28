// The adapter of @agentclientprotocol/codex-acp, driven as an editor would: one prompt in one
// session, session/cancel to stop it, and then the end of its stdin.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { installed, serve } from './serve.mjs';

await serve(async (run, signal) => {
  const env = { ...run.env, CODEX_PATH: run.codex, CODEX_CONFIG: JSON.stringify({ model: run.model }) };
  const agent = spawn(process.execPath, [installed('@agentclientprotocol/codex-acp')], { env, stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(agent, 'exit');
  let output = '';
  agent.stdin.on('error', () => {});

  const write = (/** @type {object} */ message) => agent.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  /** @type {Array<{resolve: (result: any) => void, reject: (error: Error) => void}>} */
  const waiting = [];
  const request = (/** @type {string} */ method, /** @type {object} */ params) =>
    Promise.race([
      new Promise((resolve, reject) => write({ id: waiting.push({ resolve, reject }), method, params })),
      exited.then(([code]) => Promise.reject(new Error(`codex-acp exited with status ${code} and no answer`))),
    ]);
  createInterface({ input: agent.stdout }).on('line', (line) => {
    const { id, method, params, result, error } = JSON.parse(line);
    if (params?.update?.sessionUpdate === 'agent_message_chunk') output += params.update.content.text;
    if (method) return;
    if (error) waiting[id - 1].reject(Object.assign(new Error(`${error.message} ${JSON.stringify(error.data ?? '')}`), { code: error.code }));
    else waiting[id - 1].resolve(result);
  });

  try {
    // Before there is a session to cancel, an editor can only give up and close.
    const aborted = once(signal, 'abort').then(() => Promise.reject(signal.reason));
    await Promise.race([aborted, request('initialize', { protocolVersion: 1, clientCapabilities: {} })]);
    const { sessionId } = await Promise.race([aborted, request('session/new', { cwd: run.env.HOME, mcpServers: [] })]);
    aborted.catch(() => write({ method: 'session/cancel', params: { sessionId } }));
    const { stopReason, usage } = await request('session/prompt', { sessionId, prompt: [{ type: 'text', text: run.prompt }] });
    if (stopReason !== 'end_turn') throw signal.reason ?? new Error(`the stop reason is ${stopReason}`);
    return { output, usage: { inputTokens: usage?.inputTokens, outputTokens: usage?.outputTokens } };
  } finally {
    agent.stdin.end();
    await exited;
  }
});
