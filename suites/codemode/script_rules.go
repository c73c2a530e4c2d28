package codemode

import (
	"context"
	"strings"
)

var _ = rule("code-mode/protocol/cell-is-a-strict-module", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	s.ExpectOutput(ctx, `export const n = await Promise.resolve(1); text(n); text(typeof this)`, "1", "undefined")
	s.ExpectOutput(ctx, `text(eval("1 + 1")); text(new Function("return 3")())`, "2", "3")
	s.ExpectFailure(ctx, `undeclared = 1`, "ReferenceError")
	s.ExpectFailure(ctx, `return 1`, "SyntaxError")
})

var _ = rule("code-mode/protocol/globals-are-fresh", func(ctx context.Context, t *host) {
	// More than one, since a host may take turns among its engines.
	const cells = 6
	s := t.Open(ctx)
	for range cells {
		s.ExpectOutput(ctx, `text(typeof left); text(typeof [].left); globalThis.left = Array.prototype.left = 1`, "undefined", "undefined")
	}
})

var _ = rule("code-mode/protocol/imports-are-refused", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	for _, source := range []string{`import "fs"`, `import "std"`, `await import("node:fs")`, `await import("os")`} {
		s.ExpectFailure(ctx, source)
	}
})

var _ = rule("code-mode/protocol/no-ambient-access", func(ctx context.Context, t *host) {
	const names = `["fetch", "XMLHttpRequest", "WebSocket", "require", "process", "Deno", "Bun", "std", "os", "Worker", "SharedArrayBuffer"]`
	t.Open(ctx).ExpectOutput(ctx, `text(`+names+`.filter((name) => globalThis[name] !== undefined))`, "[]")
})

var _ = rule("code-mode/protocol/library-is-recent", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	s.ExpectOutput(ctx, `async function* two() { yield 1; yield 2 }; text(await Array.fromAsync(two()))`, "[1,2]")
	s.ExpectOutput(ctx, `class C { #n = 2n ** 64n; get n() { return this.#n } }; text(new C()?.n)`, "18446744073709551616")
	s.ExpectOutput(ctx, `text(/(?<=a)(?<n>\p{L})/dv.exec("aé").indices.groups.n)`, "[1,2]")
	s.ExpectOutput(ctx, `text([2, 1].toSorted().at(-1)); text(Object.groupBy([1, 2], (n) => n % 2 ? "odd" : "even"))`, "2", `{"odd":[1],"even":[2]}`)
	s.ExpectOutput(ctx, `text(new Set([1]).union(new Set([2])).values().map((n) => n * 2).toArray()); text(await Promise.try(() => 5))`, "[2,4]", "5")
})

var _ = rule("code-mode/protocol/errors-name-their-class", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	s.ExpectFailure(ctx, `throw new RangeError("too far")`, "RangeError", "too far")
	s.ExpectFailure(ctx, `null.field`, "TypeError")
	s.ExpectFailure(ctx, `const = 1`, "SyntaxError")
	s.ExpectOutput(ctx, `const f = () => 1 + f(); try { f() } catch (e) { text(e instanceof Error) }`, "true")
})

var _ = rule("code-mode/protocol/cell-ends-with-its-module", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	s.ExpectOutput(ctx, `Promise.resolve().then(() => text("microtask")); text("module")`, "module", "microtask")
	s.ExpectOutput(ctx, `setTimeout(() => text("timer"), 3600000); Promise.reject("unhandled"); text("module")`, "module")
})

var _ = rule("code-mode/protocol/timers-fire", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	s.ExpectOutput(ctx, `const since = Date.now(); await new Promise((r) => setTimeout(r, 50)); text(Date.now() - since >= 45)`, "true")
	s.ExpectOutput(ctx, `setTimeout(() => text("not due"), 3600000); await new Promise((r) => setTimeout(r, 1))`)
	s.ExpectOutput(ctx, `clearTimeout(setTimeout(() => text("cleared"), 0)); clearTimeout(999); await new Promise((r) => setTimeout(r, 30))`)
	s.ExpectFailure(ctx, `setTimeout(() => { throw new Error("in a timer") }, 0); `+hang, "in a timer")
})

var _ = rule("code-mode/protocol/exit-completes-the-cell", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	s.ExpectOutput(ctx, `text("before"); exit(); text("after")`, "before")
	s.ExpectOutput(ctx, `setTimeout(() => exit(), 0); `+hang)
})

var _ = rule("code-mode/protocol/exit-cannot-be-caught", func(ctx context.Context, t *host) {
	t.Open(ctx).ExpectOutput(ctx, `text("before"); try { exit() } catch { text("catch") } finally { text("finally") }`, "before")
})

var _ = rule("code-mode/protocol/settled-helpers", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	s.ExpectOutput(ctx, `for await (const r of as_settled([tools.echo("late"), Promise.reject("early")])) text([r.index, r.status, r.value, r.reason])`,
		`[1,"rejected",null,"early"]`, `[0,"fulfilled","late",null]`)
	s.ExpectOutput(ctx, `text(await stream_settled(new Map([["key", 1]]), async (r) => text(await tools.echo([r.index, r.value]))))`, `["key",1]`, "undefined")
})

var _ = rule("code-mode/protocol/helpers-refuse-bad-arguments", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	// A host that fetched the URL would reach only this case's collector.
	remote := strings.Replace(t.Collector.URL(), "http:", "https:", 1) + "/a.png"
	for _, call := range []string{`notify(" ")`, `setTimeout("code", 0)`, `image("` + remote + `")`, `image("x")`, `audio("x")`, `image("` + png + `", "huge")`} {
		s.ExpectOutput(ctx, `try { `+call+`; text("accepted") } catch { text("thrown") }`, "thrown")
	}
})
