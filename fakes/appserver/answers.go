package appserver

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

const defaultModel = "fake-model"

// fixedAnswers are the results that depend on nothing.
var fixedAnswers = map[string]script.JSON{
	"account/rateLimits/read":  `{"rateLimits":` + rateLimits + `}`,
	"collaborationMode/list":   `{"data":[]}`,
	"configRequirements/read":  `{"requirements":null}`,
	"experimentalFeature/list": `{"data":[],"nextCursor":null}`,
	"mcpServerStatus/list":     `{"data":[],"nextCursor":null}`,
	"skills/list":              `{"data":[]}`,
	"thread/archive":           `{}`,
	"thread/list":              `{"data":[],"nextCursor":null}`,
	"thread/unsubscribe":       `{"status":"unsubscribed"}`,
	"permissionProfile/list": `{"data":[{"id":":read-only","description":null,"allowed":true},` +
		`{"id":":workspace","description":null,"allowed":true},` +
		`{"id":":danger-full-access","description":null,"allowed":true}],"nextCursor":null}`,
	"model/list": `{"data":[{"id":"` + defaultModel + `","model":"` + defaultModel + `","displayName":"Fake model",` +
		`"description":"Plays a script.","hidden":false,"isDefault":true,"defaultReasoningEffort":"medium",` +
		`"supportedReasoningEfforts":[{"reasoningEffort":"medium","description":"The only one."}],` +
		`"inputModalities":["text","image"]}],"nextCursor":null}`,
}

const rateLimits = `{"limitId":"codex","limitName":null,"primary":null,"secondary":null,"credits":null,"planType":null}`

// requiredParams are the strings without which Codex refuses a request.
var requiredParams = map[string][]string{
	"initialize":          {"clientInfo.name", "clientInfo.version"},
	"account/login/start": {"type"},
	"thread/resume":       {"threadId"},
	"turn/start":          {"threadId"},
	"turn/interrupt":      {"threadId", "turnId"},
}

// call is a request that gets its built-in answer.
type call struct {
	*engine.Run
	params script.JSON
	// patch is laid over the result.
	patch script.JSON
}

func (c call) reply(result script.JSON) error {
	return c.Respond(c.Request, "result", result.Merge(c.patch))
}

func refuse(run *engine.Run, format string, args ...any) error {
	return run.Respond(run.Request, "error", script.JSONOf(jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, format, args...)))
}

func (v *server) answer(ctx context.Context, run *engine.Run, patch script.JSON) error {
	c := call{Run: run, params: run.Request.Message.Get("params"), patch: patch}
	method := run.Request.Method()
	for _, path := range requiredParams[method] {
		if !strings.HasPrefix(string(c.params.Get(path)), `"`) {
			return refuse(run, "Invalid request: missing field `%s`", path)
		}
	}
	switch method {
	case "initialize":
		return v.initialize(c)
	case "config/read":
		return c.reply(readConfig(v.config, c.params.Get("includeLayers") == "true"))
	case "account/login/start":
		return v.logIn(c)
	case "account/logout":
		return v.logOut(c)
	case "account/read":
		return v.readAccount(c)
	case "thread/start", "thread/resume":
		return v.startThread(c)
	case "turn/start":
		return v.startTurn(ctx, c)
	case "turn/interrupt":
		return v.interrupt(c)
	}
	if result, known := fixedAnswers[method]; known {
		return c.reply(result)
	}
	// Codex gives -32600 for this too, not -32601.
	return refuse(run, "Invalid request: unknown variant `%s`; a script can answer it with a handler", method)
}

func (v *server) initialize(c call) error {
	name, version := c.params.Get("clientInfo.name").Text(), c.params.Get("clientInfo.version").Text()
	family, system := "unix", strings.Replace(runtime.GOOS, "darwin", "macos", 1)
	if system == "windows" {
		family = system
	}
	return cmp.Or(
		c.reply(script.JSONf(`{"userAgent":%v,"codexHome":%v,"platformFamily":%v,"platformOs":%v}`,
			fmt.Sprintf("%s/%s (Peerproof fake; %s) unknown (%s; %s)", name, v.script.Release, runtime.GOARCH, name, version),
			v.process.codexHome(), family, system)),
		c.Notify("remoteControl/status/changed", script.JSONf(
			`{"status":"disabled","serverName":"fake","installationId":%v,"environmentId":null}`, "00000000-0000-4000-8000-000000000000")))
}
