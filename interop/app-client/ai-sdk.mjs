// The adapter of ai-sdk-provider-codex-cli: one doGenerate, and then close.
import { installed, serve } from './serve.mjs';

const { createCodexAppServer } = await import(installed('ai-sdk-provider-codex-cli'));

await serve(async (run, abortSignal) => {
  const provider = createCodexAppServer({ defaultSettings: { codexPath: run.codex, baseInstructions: run.instructions, logger: false } });
  try {
    const prompt = [{ role: 'user', content: [{ type: 'text', text: run.prompt }] }];
    const { content, usage, finishReason } = await provider(run.model).doGenerate({ prompt, abortSignal });
    if (finishReason.unified === 'error') throw new Error(`the finish reason is ${finishReason.raw}`);
    return {
      output: content.filter((part) => part.type === 'text').map((part) => part.text).join(''),
      usage: { inputTokens: usage.inputTokens.total, outputTokens: usage.outputTokens.total },
    };
  } finally {
    await provider.close();
  }
});
