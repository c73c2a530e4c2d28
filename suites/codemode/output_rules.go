package codemode

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

const (
	pngData = "iVBORw0KGgo="
	png     = "data:image/png;base64," + pngData
	// Codex leaves out a clip that it can tell is very short, so this one is opaque.
	clip = "data:audio/mpeg;base64,AAAA"
)

func image(detail string) codewire.Item {
	return codewire.Item{Kind: codewire.Image, Value: png, Detail: detail}
}

var truncating = codewire.SessionOptions{Truncate: true}

var _ = rule("code-mode/protocol/text-converts-values", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	s.ExpectOutput(ctx, `for (const v of ["é😀", "", 1.5, 2n, true, null, undefined]) text(v)`, "é😀", "", "1.5", "2", "true", "null", "undefined")
	s.ExpectOutput(ctx, `for (const v of [{b: [1], a: "x"}, new Map([[1, 2]]), () => {}]) text(v)`, `{"b":[1],"a":"x"}`, "{}", "undefined")
	s.ExpectOutput(ctx, `text("a\ud800b")`, "a\ufffdb")
})

var _ = rule("code-mode/protocol/media-become-items", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	s.ExpectItems(ctx, `image("`+png+`"); image("`+png+`", "low"); image({image_url: "`+png+`", detail: "original"})`,
		[]codewire.Item{image("high"), image("low"), image("original")})
	s.ExpectItems(ctx, `image({type: "image", data: "`+pngData+`", mimeType: "image/png"}); audio("`+clip+`")`,
		[]codewire.Item{image("high"), {Kind: codewire.Audio, Value: clip}})
	s.ExpectItems(ctx, `generatedImage({image_url: "`+png+`", output_hint: "saved"})`, append([]codewire.Item{image("high")}, texts("saved")...))
})

var _ = rule("code-mode/protocol/content-adds-blocks", func(ctx context.Context, t *host) {
	const link = `{"name":"a","type":"resource_link","uri":"file:///a"}`
	s := t.Open(ctx)
	s.ExpectItems(ctx, `content([{type: "text", text: "one"}, {type: "image", data: "`+pngData+`", mimeType: "image/png"}])`, append(texts("one"), image("high")))
	s.ExpectOutput(ctx, `content(`+link+`)`, link)
	s.ExpectFailure(ctx, `content("not a block")`)
})

var _ = rule("code-mode/protocol/mcp-result-is-not-repeated", func(ctx context.Context, t *host) {
	const result = `{"content":[{"text":"{\"n\":1}","type":"text"}],"structuredContent":{"n":1}}`
	const source = `const r = await tools.mcp(); text(r); text({...r}); text(await tools.echo(r))`
	mcp := withTool("mcp", func(context.Context, json.RawMessage) (codewire.ToolResult, error) {
		return codewire.ToolResult{Output: []byte(result), MCP: true}, nil
	})

	t.Check(t.Open(ctx).Run(ctx, source, mcp), complete(`{"structuredContent":{"n":1}}`, result, result), "the cell: "+source)
}, notFramed)

var _ = rule("code-mode/protocol/output-is-whole-by-default", func(ctx context.Context, t *host) {
	t.Open(ctx).ExpectItems(ctx, `text("0123456789".repeat(20))`, texts(strings.Repeat("0123456789", 20)), withBudget(10))
})

var _ = rule("code-mode/protocol/text-is-truncated-in-the-middle", func(ctx context.Context, t *host) {
	s := t.OpenWith(ctx, truncating)
	s.ExpectItems(ctx, `text("a".repeat(19)); text("b".repeat(20))`, texts(strings.Repeat("a", 19), strings.Repeat("b", 20)), withBudget(10))
	s.ExpectItems(ctx, `text("0123456789".repeat(20))`,
		texts("Warning: truncated output (original token count: 50)\nTotal output lines: 1\n\n01234567890123456789…40 tokens truncated…01234567890123456789"), withBudget(10))

	c := s.Park(ctx, `text("€".repeat(10)); text("€".repeat(10))`, withBudget(1000))
	t.Check(c.Observe(ctx, codewire.WaitRequest{YieldTime: t.Wait.Case, MaxOutputTokens: new(uint64(2))}).Reply(ctx),
		complete("Warning: truncated output (original token count: 16)\nTotal output lines: 2\n\n€…14 tokens truncated…€"),
		"a wait with a budget of 2 tokens, for two items of ten 3-byte characters")
}, notFramed)

var _ = rule("code-mode/protocol/truncation-keeps-images", func(ctx context.Context, t *host) {
	want := slices.Concat(texts(strings.Repeat("a", 30)), []codewire.Item{image("high")}, texts("bbbb…13 tokens truncated…bbbb", "[omitted 1 text items ...]"))
	t.OpenWith(ctx, truncating).ExpectItems(ctx, `text("a".repeat(30)); image("`+png+`"); text("b".repeat(60)); text("c".repeat(30))`, want, withBudget(10))
}, notFramed)

var _ = rule("code-mode/protocol/truncated-output-includes-the-error", func(ctx context.Context, t *host) {
	s := t.OpenWith(ctx, truncating)
	got := s.Run(ctx, `text("before"); throw "boom"`)

	t.Check(got, failWith("boom"), "a cell that throws")
	t.Check(got.Items, harness.Be(texts("before", "Script error:\n"+*got.Error)), "its output")
	t.Check(s.Run(ctx, `throw "e".repeat(200)`, withBudget(10)), failWith(strings.Repeat("e", 200)), "an error that is over the budget")
}, notFramed)
