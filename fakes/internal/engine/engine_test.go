package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	_ "github.com/peerproof/peerproof/internal/seeded"
)

type document struct {
	Steps script.Steps `yaml:"steps"`
}

// writes keeps each Write apart.
type writes []string

func (w *writes) Write(data []byte) (int, error) {
	*w = append(*w, string(data))
	return len(data), nil
}

// play gives the peer's messages first, and then ends the conversation.
func play(source []byte, received ...string) (sent writes, problems []string, err error) {
	var loaded document
	if _, err := engine.Shared.Parse("s", source, &loaded); err != nil {
		return nil, nil, err
	}
	var events []script.Event
	session := engine.NewSession(engine.Options{Language: engine.Shared, Log: func(e script.Event) { events = append(events, e) }})
	run := &engine.Run{Session: session, Peer: session.NewPeer("", &sent)}
	for _, message := range received {
		run.Peer.Receive([]byte(message))
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	cancel(engine.ErrEnded)
	if err = run.Play(ctx, loaded.Steps); errors.Is(err, engine.ErrEnded) {
		err = nil
	}
	return sent, engine.Problems(events), err
}

func steps(flow string) []byte { return []byte("version: 1\nsteps: [" + flow + "]") }

func TestWhatStepsWrite(t *testing.T) {
	received := []string{`{"id":"x","method":"a","params":{"n":18446744073709551616,"s":"é"}}`, `{"id":0,"result":{"v":[1]}}`}
	for source, want := range map[string]writes{
		`{expect: a, as: m}, {reply: {n: "${m.params.n}", "${m.id}": "${m.params.s}$${x} ${m.params.n}"}}`: {
			`{"id":"x","result":{"n":18446744073709551616,"x":"é${x} 18446744073709551616"}}` + "\n"},
		`{request: b, as: r, no-wait: true}, {await: r, result: {v: [1]}}, {send: "${r.result}"}`: {`{"id":0,"method":"b"}` + "\n", `{"v":[1]}` + "\n"},
		`{request: b, envelope: {id: k, trace: 1}, no-wait: true}`:                                {`{"id":"k","method":"b","trace":1}` + "\n"},
		`{write: {hex: ff 24 7b}, repeat: 2}, {write: {base64: AA==}}`:                            {"\xff${\xff${", "\x00"},
		`{together: [{send: 1}, {send: 2}], crlf: true}`:                                          {"1\r\n2\r\n"},
		`{together: [{write: abcde}], split: 2}`:                                                  {"ab", "cd", "e"},
		`{together: [{write: a€b}], split-characters: true}`:                                      {"a\xe2", "\x82\xacb"},
		`{together: [{send: 1}, {expect: a}, {send: 2}]}`:                                         {"1\n", "2\n"},
	} {
		if sent, problems, err := play(steps(source), received...); err != nil || problems != nil || !slices.Equal(sent, want) {
			t.Errorf("%s: %q %v %v", source, sent, problems, err)
		}
	}
}

func TestWhatGoesWrongIsReportedOnce(t *testing.T) {
	for source, want := range map[string]string{
		`{expect: a}, {expect: a}`:                  "1 such message came, but not for this step",
		`{expect: a}, {send: "${reqest.id}"}`:       `did you mean "request"?`,
		`{expect: a}, {send: "${request.nothing}"}`: "there is no nothing in",
		`{expect: a}, {reply: 1}, {fail: again}`:    "already has its response",
		`{reply: 1}`:                                "there is no request to answer",
		`{hang: forever}, {send: 1}, {send: 2}`:     `unused: s:2: {"send":1} and 1 more step`,
		`{request: b, result: {}}`:                  `error: expected null, got {"code":1}`,
		`{gate: g}`:                                 "this fake has no gates",
	} {
		_, problems, _ := play(steps(source), `{"id":1,"method":"a"}`, `{"id":0,"error":{"code":1}}`, "\xff")
		if len(problems) != 1 || !strings.Contains(problems[0], want) {
			t.Errorf("%s: %q", source, problems)
		}
	}
}

func TestAWaitEndsAtItsTimeOrWithThePeer(t *testing.T) {
	session := engine.NewSession(engine.Options{Language: engine.Shared})
	run := &engine.Run{Session: session, Peer: session.NewPeer("", new(writes))}
	run.Peer.Receive([]byte(`{"method":"b"}`))
	if err := run.Play(t.Context(), script.Steps{script.Expect{Method: "a", Within: 1}}); !strings.Contains(fmt.Sprint(err), "within 1ns\nexpected") {
		t.Error(err)
	}
	run.Peer.End(os.ErrClosed)
	if err := run.Play(t.Context(), script.Steps{script.Expect{Method: "a"}}); !errors.Is(err, os.ErrClosed) {
		t.Error(err)
	}
}

var awkwardText = rapid.Custom(func(t *rapid.T) string {
	pieces := []string{"$", "{", "}", "${", "a", "1", ".", `"`, `\`, ":", "*", "#", "\n", "\u2028", "\x7f", "\x00", "😀", " ", "<<"}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "pieces"), "")
})

func anyJSON(depth int) *rapid.Generator[script.JSON] {
	choices := []*rapid.Generator[script.JSON]{
		rapid.SampledFrom([]script.JSON{"null", "true", "-0", "1.10", "1e400", "123456789012345678901234567890"}),
		rapid.Map(awkwardText, func(s string) script.JSON { return script.JSONOf(s) }),
	}
	if depth > 0 {
		inner := anyJSON(depth - 1)
		choices = append(choices,
			rapid.Map(rapid.SliceOfN(inner, 0, 3), func(items []script.JSON) script.JSON { return script.JSONOf(items) }),
			rapid.Map(rapid.MapOfN(awkwardText, inner, 0, 3), func(members map[string]script.JSON) script.JSON { return script.JSONOf(members) }))
	}
	return rapid.OneOf(choices...)
}

// This is what a recording relies on.
func TestLiteralsSurviveAFileByteForByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value, raw := anyJSON(3).Draw(t, "value"), awkwardText.Draw(t, "text")+string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		source, err := engine.Format(&document{script.Steps{script.Send{Message: script.Literal(value)}, script.Write{Bytes: script.Literal(script.Bytes(raw))}}})
		if err != nil {
			t.Fatal(err)
		}
		if sent, _, err := play(source); err != nil || !slices.Equal(sent, writes{string(value) + "\n", raw}) {
			t.Fatalf("%q %v\n%s", sent, err, source)
		}
	})
}

func TestAMergeFitsItsPatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value, patch := anyJSON(2).Draw(t, "value"), anyJSON(2).Draw(t, "patch")
		if merged := value.Merge(patch); !json.Valid([]byte(merged)) || !merged.Fits(patch) || !value.Fits(script.JSONf(`{"$exact":%v}`, value)) {
			t.Fatal(merged, script.Diff(patch, merged))
		}
	})
}
