package codemode_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec/codewire"
)

// The suite checks what every host must do. These are the corners of this one.
func TestScripts(t *testing.T) {
	session := open(t, newHost(t, codemode.Options{}), codewire.SessionOptions{MaxHeapBytes: 2 << 20})
	const nest = `const nest = (n) => n ? [nest(n - 1)] : 0; `
	for _, test := range []struct{ source, texts, thrown string }{
		{"text('a\x00b'); // \x00", "a\x00b", ""},
		{`text("a"); throw new Error("boom")`, "a", `^Error: boom\n    at exec_main.mjs:1:\d+$`},
		{`const e = new Error("x"); e.stack = "mine"; throw e`, "", `^mine$`},
		{`throw {toString() { throw 1 }}`, "", `^unknown code mode exception$`},
		{`throw {stack: "mine"}`, "", `^mine$`},
		{`await stream_settled([], 3)`, "", `^TypeError: stream_settled requires a callback`},
		{`image({type: "image", data: "AA", _meta: {"codex/imageDetail": "odd"}})`, "", ""},
		{`throw null`, "", `^null$`},
		{`return 1`, "", `^SyntaxError: `},
		{`import fs from "fs"`, "", `^Unsupported import in exec: fs$`},
		{`import "exec_main.mjs"`, "", `^Unsupported import in exec: exec_main.mjs$`},
		{`await import("std")`, "", `^unsupported import in exec$`},
		{`export function then() {}; text(1)`, "1", ""},
		{`const f = () => f(); try { f() } catch (e) { text(e instanceof RangeError) }; f()`, "true", `^RangeError: `},
		{`try { JSON.parse("[".repeat(1e5)) } catch (e) { text(e instanceof Error) }`, "true", ""},
		{`text(typeof host); text(typeof std); text(typeof os)`, "undefined|undefined|undefined", ""},
		{`JSON.stringify = String = Promise = null; text(await tools.echo({a: 1}))`, `{"a":1}`, ""},
		{`const again = () => setTimeout(again); again(); text(await tools.echo(1))`, "1", ""},
		{`text(await Array.fromAsync({length: 2}, async (_, i) => i)); text(await Array.fromAsync([Promise.resolve(1)]))`, "[0,1]|[1]", ""},
		{`text(new Date(0).getFullYear())`, "1970", ""},
		{nest + `store("k", nest(127)); text("kept"); store("k", nest(128))`, "kept", `^failed to serialize JavaScript value: it is nested more than 127`},
		{nest + `await tools.echo(nest(127)); text("sent"); tools.echo(nest(128))`, "sent", `nested more than 127`},
		{`let n = 0; const f = () => { n++; f() }; try { f() } catch { text(n > 1000 && n <= 5000) }`, "true", ""},
		{`store("k", "\\ud800😀"); text("kept"); tools.echo("\ud800")`, "kept", `lone surrogate$`},
		{`const all = []; for (;;) all.push(new Array(1e5).fill(1))`, "", `^RangeError: out of memory`},
		{`let all = null; for (;;) all = {all}`, "", `^RangeError: out of memory`},
		{`let all = null; for (;;) all = {all: await all}`, "", `^RangeError: out of memory`},
		{`let all = null; setTimeout(() => { for (;;) all = {all} }); ` + hang, "", `^RangeError: out of memory`},
		{`for (;;) setTimeout(() => {}, 1e9)`, "", `^RangeError: out of memory`},
	} {
		outcome := run(t, session, test.source)
		if texts := strings.Join(outcome.Texts(), "|"); outcome.State != codewire.Completed || texts != test.texts {
			t.Errorf("%s\nis %s with the output %q, want %q", test.source, outcome.State, texts, test.texts)
		}
		if outcome.Error == nil && test.thrown != "" {
			t.Errorf("%s\nthrew nothing", test.source)
		} else if outcome.Error != nil && (test.thrown == "" || !regexp.MustCompile(test.thrown).MatchString(*outcome.Error)) {
			t.Errorf("%s\nthrew %q, want %q", test.source, *outcome.Error, test.thrown)
		}
	}
}
