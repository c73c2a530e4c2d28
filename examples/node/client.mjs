// A small client of `codex app-server`. It stands for the code that you want to test.
// @ts-check
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

/**
 * Runs one turn and returns the agent's answer. It declines every approval.
 *
 * @param {string} codex
 * @param {string} prompt
 * @returns {Promise<string>}
 */
export async function ask(codex, prompt) {
  const server = spawn(codex, ["app-server"], { stdio: ["pipe", "pipe", "ignore"] });
  const exited = once(server, "exit");
  /** @param {object} message */
  const send = (message) => server.stdin.write(JSON.stringify(message) + "\n");
  let answer = "";
  try {
    send({ id: "hello", method: "initialize", params: { clientInfo: { name: "example", version: "1" } } });
    for await (const line of createInterface({ input: server.stdout })) {
      const { id, method, params, result, error } = JSON.parse(line);
      if (error) {
        throw new Error(`Codex refused a request: ${error.message}`);
      } else if (id === "hello") {
        send({ method: "initialized" });
        send({ id: "thread", method: "thread/start", params: {} });
      } else if (id === "thread") {
        send({ id: "turn", method: "turn/start", params: { threadId: result.thread.id, input: [{ type: "text", text: prompt }] } });
      } else if (method?.endsWith("/requestApproval")) {
        send({ id, result: { decision: "decline" } });
      } else if (method === "item/agentMessage/delta") {
        answer += params.delta;
      } else if (method === "turn/completed") {
        if (params.turn.status === "completed") return answer;
        // Not the error's message, in which the provider may repeat the key.
        throw new Error(`the turn failed: ${JSON.stringify(params.turn.error?.codexErrorInfo)}`);
      }
    }
    throw new Error("Codex exited before the turn ended");
  } finally {
    server.stdin.end();
    await exited;
  }
}
