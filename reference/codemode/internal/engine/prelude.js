// Defines a cell's globals. Its value is the one function that script.go calls.
// As in Codex, the host's own checks throw bare strings.
(() => {
  "use strict";

  /** @type {(what: string, ...args: unknown[]) => any} See hostcall.go. */
  const host = globalThis.host;
  // A script may replace the globals, so these are kept.
  const { ArrayBuffer, Error, Map, Number, Promise, String, WeakSet } = globalThis;
  const { parse, stringify } = JSON;
  const { isArray } = Array;
  const { defineProperty, keys } = Object;
  const then = Function.prototype.call.bind(Promise.prototype.then);

  // V8 throws a RangeError where QuickJS throws its InternalError.
  Object.setPrototypeOf(InternalError.prototype, RangeError.prototype);
  delete InternalError.prototype.name;
  delete InternalError.prototype.constructor;
  for (const name of ["host", "InternalError", "Atomics", "SharedArrayBuffer"]) delete globalThis[name];

  /** @param {unknown} value */
  const isObject = (value) => typeof value === "object" && value !== null;

  // Errors

  /** @param {any} thrown @returns {string} */
  function describe(thrown) {
    try {
      if (!isObject(thrown) || typeof thrown.stack !== "string") return String(thrown);
      const { stack, message } = thrown;
      if (message === "module normalization failed: unsupported import in exec") return "unsupported import in exec";
      if (stack !== "" && !stack.startsWith("    at ")) return stack;
      // QuickJS's stack has only frames, ours among them. V8 shows ten.
      const frames = stack.split("\n").filter((frame) => frame.includes("exec_main.mjs")).slice(0, 10);
      const named = frames.map((frame) => frame.replace(/<anonymous> \((.*)\)$/, "$1"));
      return [Error.prototype.toString.call(thrown), ...named].join("\n");
    } catch {
      return "unknown code mode exception";
    }
  }

  /** Throws if the heap is all but full, when the engine may have dropped a promise job. */
  const probeHeap = () => new ArrayBuffer(4096);

  /** @param {unknown} thrown */
  function fail(thrown) {
    // With no memory for an Error, the engine throws null.
    let exhausted = false;
    try {
      if (thrown === null) probeHeap();
    } catch {
      exhausted = true;
    }
    host("spare");
    host("settle", exhausted ? "RangeError: out of memory" : describe(thrown));
  }

  /** @param {unknown} value @returns {string | undefined} */
  function toJSON(value) {
    try {
      return stringify(value);
    } catch (error) {
      throw describe(error);
    }
  }

  // Output

  /** @type {WeakSet<object>} The very objects that MCP tools returned. */
  const mcpResults = new WeakSet();

  /** @param {any} a @param {any} b @returns {boolean} */
  function sameJSON(a, b) {
    if (!isObject(a) || !isObject(b)) return a === b;
    return isArray(a) === isArray(b) && keys(a).length === keys(b).length && keys(a).every((key) => sameJSON(a[key], b[key]));
  }

  /** @param {any} result */
  function withoutRepeatedContent(result) {
    const { content, ...rest } = result;
    try {
      const [block] = content;
      if (content.length === 1 && block.type === "text" && sameJSON(parse(block.text), rest.structuredContent)) return rest;
    } catch {
      // Content of any other shape stays.
    }
    return result;
  }

  /** @param {unknown} value @returns {string} */
  function toText(value) {
    if (typeof value === "function" || typeof value === "symbol") return "undefined";
    return isObject(value) ? String(toJSON(value)) : String(value);
  }

  /** @param {unknown} value */
  function text(value) {
    host("output", "text", toText(mcpResults.has(value) ? withoutRepeatedContent(value) : value));
  }

  const details = /^(auto|low|high|original)$/i;
  const mediaUsage = {
    image: "image expects a non-empty image URL string, an object with image_url and optional detail, or a raw MCP image block",
    audio: "audio expects a non-empty audio URL string, an object with audio_url, or a raw MCP audio block",
  };

  /** @param {"image" | "audio"} kind @param {any} value @returns {string} */
  function mediaURL(kind, value) {
    let url = isObject(value) ? value[`${kind}_url`] : value;
    if (url === undefined && typeof value?.type === "string") {
      if (value.type !== kind) throw `${kind} only accepts MCP ${kind} blocks, got "${value.type}"`;
      const { data, mimeType } = value;
      if (typeof data !== "string" || data === "") throw `${kind} expected MCP ${kind} data`;
      url = /^data:/i.test(data) ? data : `data:${mimeType || value.mime_type || "application/octet-stream"};base64,${data}`;
    }
    if (typeof url !== "string" || url === "") throw mediaUsage[kind];
    if (kind === "image" && /^https?:/i.test(url)) {
      throw "Tool call failed: remote image URLs are not supported in tool outputs. Pass a base64 data URI instead";
    }
    if (!/^data:/i.test(url)) throw `Tool call failed: invalid ${kind} output. Pass a base64 data URI instead`;
    return url;
  }

  /** @param {any} value @param {unknown} [detail] */
  function image(value, detail) {
    const url = mediaURL("image", value);
    const hinted = value._meta?.["codex/imageDetail"];
    detail ??= value.detail ?? (details.test(hinted) ? hinted : "high");
    if (typeof detail !== "string") throw "image detail must be a string when provided";
    if (!details.test(detail)) throw "image detail must be one of: auto, low, high, original";
    host("output", "image", url, detail.toLowerCase());
  }

  /** @param {unknown} value */
  function audio(value) {
    host("output", "audio", mediaURL("audio", value));
  }

  /** @param {any} result */
  function generatedImage(result) {
    if (!isObject(result)) throw "generatedImage expects an image generation result object";
    const hint = result.output_hint;
    if (hint !== undefined && typeof hint !== "string") throw "generatedImage output_hint must be a string when provided";
    image(result);
    if (hint !== undefined) text(hint);
  }

  /** @param {any} blocks */
  function content(blocks) {
    for (const block of isArray(blocks) ? blocks : [blocks]) {
      const type = block?.type;
      if (type === "text" && typeof block.text === "string") text(block.text);
      else if (type === "image") image(block);
      else if (type === "audio") audio(block);
      else if (type === "resource" || type === "resource_link") text(block);
      else throw "content expects one MCP ContentBlock";
    }
  }

  /** @param {unknown} value */
  function notify(value) {
    const message = toText(value);
    if (message.trim() === "") throw "notify expects non-empty text";
    host("notify", message);
  }

  // Stored values

  /** @param {unknown} key @param {unknown} value */
  function store(key, value) {
    const json = toJSON(value);
    if (json === undefined) throw `Unable to store ${stringify(String(key))}. Only plain serializable objects can be stored.`;
    const refusal = host("store", String(key), json);
    if (refusal) throw refusal;
  }

  /** @param {unknown} key @returns {unknown} */
  function load(key) {
    const json = host("load", String(key));
    return json === "" ? undefined : parse(json);
  }

  // Tools

  const tools = {};
  /** @type {{name: string, description: string, signature?: string}[]} */
  const catalog = [];
  /** @type {Map<number, {resolve: (value: unknown) => void, reject: (reason: string) => void}>} */
  const calls = new Map();
  let lastCall = 0;

  /** @param {number} tool @param {unknown} input @returns {Promise<unknown>} */
  function callTool(tool, input) {
    const json = input === undefined ? "" : toJSON(input);
    if (json === undefined) throw "failed to serialize JavaScript value: it has no JSON form";
    const refusal = host("call", lastCall + 1, tool, json);
    if (refusal) throw refusal;
    return new Promise((resolve, reject) => calls.set(++lastCall, { resolve, reject }));
  }

  // Timers

  /** @type {{id: number, due: number, callback: () => void}[]} In order of firing. */
  const timers = [];
  let lastTimer = 0;

  /** @param {unknown} callback @param {unknown} [delay] @returns {number} */
  function setTimeout(callback, delay) {
    if (typeof callback !== "function") throw "setTimeout expects a function callback";
    const millis = Number(delay);
    const due = host("now") + (millis > 0 && millis < Infinity ? millis : 0);
    let place = timers.length;
    while (place > 0 && timers[place - 1].due > due) place--;
    timers.splice(place, 0, { id: ++lastTimer, due, callback });
    return lastTimer;
  }

  /** @param {unknown} id */
  function clearTimeout(id) {
    const place = timers.findIndex((timer) => timer.id === Number(id));
    if (place >= 0) timers.splice(place, 1);
  }

  // Promises

  /** @param {Iterable<unknown> | Map<unknown, unknown>} promises @returns {AsyncGenerator<object>} */
  function as_settled(promises) {
    const entries = promises instanceof Map ? [...promises] : [...promises].entries();
    const records = [];
    let total = 0;
    let wake = () => {};
    for (const [index, promise] of entries) {
      total++;
      then(
        Promise.resolve(promise),
        (value) => wake(records.push({ index, status: "fulfilled", value })),
        (reason) => wake(records.push({ index, status: "rejected", reason })),
      );
    }
    return (async function* () {
      for (let next = 0; next < total; next++) {
        if (next === records.length) await new Promise((resolve) => (wake = resolve));
        yield records[next];
      }
    })();
  }

  /** @param {Iterable<unknown>} promises @param {(record: object) => unknown} consume */
  async function stream_settled(promises, consume) {
    if (typeof consume !== "function") throw new TypeError("stream_settled requires a callback");
    for await (const record of as_settled(promises)) await consume(record);
  }

  /** @param {any} items @param {(item: unknown, index: number) => unknown} [map] @param {unknown} [receiver] */
  async function fromAsync(items, map, receiver) {
    const all = [];
    for await (const item of (items[Symbol.asyncIterator] ?? items[Symbol.iterator]) ? items : Array.from(items)) {
      all.push(map === undefined ? item : await map.call(receiver, item, all.length));
    }
    return all;
  }

  if (!Array.fromAsync) defineProperty(Array, "fromAsync", { value: fromAsync, writable: true, configurable: true });
  Object.assign(globalThis, {
    tools, ALL_TOOLS: catalog, text, image, audio, generatedImage, content, store, load, notify,
    setTimeout, clearTimeout, as_settled, stream_settled,
    yield_control: () => void host("yield"),
    exit: () => void host("exit"),
  });

  const entries = {
    /** @param {string} json */
    define(json) {
      parse(json).forEach((tool, index) => {
        tool.name = tool.name.replace(/^\d|[^\w$]/gu, "_") || "_";
        // An assignment would lose a tool named __proto__.
        defineProperty(tools, tool.name, { value: (input) => callTool(index, input), enumerable: true, writable: true, configurable: true });
        catalog.push(tool);
      });
    },

    /** @param {Promise<void>} module */
    watch(module) {
      then(module, () => host("settle"), fail);
    },

    /** @param {number} id @param {boolean} failed @param {string} answer @param {boolean} isMCP */
    answer(id, failed, answer, isMCP) {
      const { resolve, reject } = calls.get(id);
      calls.delete(id);
      if (failed) return reject(answer);
      try {
        const result = parse(answer);
        if (isMCP && isObject(result)) mcpResults.add(result);
        resolve(result);
      } catch (error) {
        reject(`the tool's output could not be read: ${describe(error)}`);
      }
    },

    /** @returns {number} 0 if a timer ran, or else the milliseconds until one is due, or -1. */
    tick() {
      probeHeap();
      if (timers.length === 0) return -1;
      const wait = timers[0].due - host("now");
      if (wait > 0) return wait < 2 ** 31 ? wait : 2 ** 31;
      try {
        (0, timers.shift().callback)();
      } catch (error) {
        fail(error);
      }
      return 0;
    },
  };
  return (name, a, b, c, d) => entries[name](a, b, c, d);
})();
