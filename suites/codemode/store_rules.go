package codemode

import "context"

var _ = rule("code-mode/protocol/store-commits-on-completion", func(ctx context.Context, t *host) {
	const read = `text(load("kept")); text(load("lost"))`
	s, other := t.Open(ctx), t.Open(ctx)
	kept := s.Start(ctx, `store("kept", "yes"); yield_control(); await tools.gate()`)
	lost := s.Start(ctx, `store("lost", "yes"); yield_control(); `+hang)
	t.Step(kept.First.Reply(ctx), yield(), "a cell that stores and yields")
	t.Step(lost.First.Reply(ctx), yield(), "a cell that stores and yields")

	t.Check(s.Run(ctx, read), complete("undefined", "undefined"), "what two cells have stored, after they yielded")
	t.Step(lost.Terminate(ctx), beTerminated(), "terminating the second")
	t.Step(kept.Finish(ctx), complete(), "the end of the first")
	t.Check(s.Run(ctx, read), complete("yes", "undefined"), "the same, after the first completed and the second was terminated")
	t.Check(other.Run(ctx, read), complete("undefined", "undefined"), "the same, in another session")
})

var _ = rule("code-mode/protocol/store-commits-after-error-and-exit", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	t.Step(s.Run(ctx, `store("thrown", 1); throw "boom"`), failWith(), "a cell that stores and throws")
	t.Step(s.Run(ctx, `store("exited", 2); exit()`), complete(), "a cell that stores and exits")

	s.ExpectOutput(ctx, `text(load("thrown")); text(load("exited"))`, "1", "2")
})

var _ = rule("code-mode/protocol/store-is-a-snapshot", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	t.Step(s.Run(ctx, `store("shared", "old")`), complete(), "a cell that stores")
	early := s.Park(ctx, `await tools.gate(); store("own", "mine"); text(load("shared")); text(load("own"))`)
	t.Step(s.Run(ctx, `store("shared", "new")`), complete(), "a later cell that stores")

	t.Check(early.Finish(ctx), complete("old", "mine"), "what a cell loads of a key that changed after it started, and of its own")
	t.Check(s.Run(ctx, `text(load("shared")); text(load("own"))`), complete("new", "mine"), "both keys, after it completed")
})

var _ = rule("code-mode/protocol/store-holds-copies", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	s.ExpectOutput(ctx, `const v = {n: 1}; store(7, v); v.n = 2; load("7").n = 3; text(load("7")); text(load("absent"))`, `{"n":1}`, "undefined")
	s.ExpectOutput(ctx, `store("null", null); text(load("null")); text(load(7))`, "null", `{"n":1}`)
	s.ExpectFailure(ctx, `store("k", undefined)`)
})
