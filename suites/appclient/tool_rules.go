package appclient

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"image"
	"image/png"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/spec/adapterwire"
)

// Picture is a data URL of a small PNG that is different each time.
func (t *client) Picture() string {
	noise := image.NewGray(image.Rect(0, 0, 4, 4))
	_, _ = rand.Read(noise.Pix) // It never fails.
	var encoded bytes.Buffer
	t.Must(png.Encode(&encoded, noise))
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString(encoded.Bytes())
}

// answers are the client's responses to the fake's requests.
func (c *call) answers() script.JSON { return script.JSONOf(c.Journal().Received("")) }

var _ = rule("app-client/protocol/tool-results-keep-text-and-images", func(ctx context.Context, t *client) {
	const arguments, seen = `{"at":"the café"}`, "a \"sign\"\nin two lines"
	shown, found := t.Picture(), t.Picture()
	call := t.Call(ctx, turn(appserver.Tool{Name: toolName, Arguments: arguments}, appserver.Say{Text: t.Answer}),
		toolGives(&adapterwire.ToolResult{Content: []adapterwire.Block{{Type: "text", Text: seen}, {Type: "image", URL: found}}}),
		func(c *call) { c.run.Images = []string{shown} })

	tool := call.run.Tools[0]
	call.ExpectFit("thread/start", call.Sent(ctx, "thread/start"), script.JSONf(
		`{"dynamicTools":[{"type":"function","name":%v,"description":%v,"inputSchema":%v}]}`, tool.Name, tool.Description, tool.InputSchema))
	call.ExpectFit("turn/start", call.Sent(ctx, "turn/start"), script.JSONf(
		`{"input":[{"type":"text","text":{"$contains":%v}},{"type":"image","url":%v}]}`, call.run.Prompt, shown))
	call.ExpectOutput(ctx, t.Answer)
	call.ExpectFit("the tools that ran", script.JSONOf(said[adapterwire.Tool](call.adapter)),
		script.JSONf(`[{"name":%v,"arguments":{"$exact":%v}}]`, toolName, script.JSON(arguments)))
	call.ExpectFit("the answer to item/tool/call", call.answers().Get("0"), script.JSONf(
		`{"result":{"success":true,"contentItems":[{"type":"inputText","text":%v},{"type":"inputImage","imageUrl":%v}]}}`, seen, found))
})

var _ = rule("app-client/protocol/repeated-call-runs-once", func(ctx context.Context, t *client) {
	repeated := appserver.Tool{Name: toolName, CallID: "call_1", Arguments: `{"at":"x"}`}
	early := repeated
	early.NoWait, early.As = true, "early"
	// It comes again while the tool runs, and once more after it has returned.
	call := t.Call(ctx, turn(together(early, repeated), script.Await{Name: "early"}, repeated, appserver.Say{Text: t.Answer}), withTool)

	call.ExpectOutput(ctx, t.Answer)
	call.ExpectFit("the answers to the three requests", call.answers(),
		script.JSONf(`[%[1]v,%[1]v,%[1]v]`, script.JSON(`{"result":{"success":true,"contentItems":[{"text":"seen"}]}}`)))
	call.ExpectToolRuns(ctx, 1)
})

var _ = rule("app-client/protocol/tool-errors", func(ctx context.Context, t *client) {
	s := turn(appserver.Tool{Name: toolName}, appserver.Say{Text: t.Answer})
	call := t.Call(ctx, s, when("the tool returns a recoverable error"),
		toolGives(&adapterwire.ToolResult{IsError: true, Content: []adapterwire.Block{{Type: "text", Text: "no such sign"}}}))
	call.ExpectOutput(ctx, t.Answer)
	call.ExpectFit("the answer to item/tool/call", call.answers().Get("0"),
		`{"result":{"success":false,"contentItems":[{"type":"inputText","text":{"$contains":"no such sign"}}]}}`)

	token := rand.Text()
	call = t.Call(ctx, s, when("the tool throws a fatal error"), toolGives(&adapterwire.ToolResult{Fatal: token}))
	call.ExpectToken(call.Done(ctx), token, "the tool's error")
})
