package model_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/peerproof/peerproof/fakes/model"
	"github.com/peerproof/peerproof/fakes/script"
	_ "github.com/peerproof/peerproof/internal/seeded"
)

func TestMain(m *testing.M) {
	// net/http lingers for half a second after it has refused a large body.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("net/http.(*conn).closeWriteAndWait"))
}

func start(t *testing.T, source string, options model.Options) *model.Model {
	t.Helper()
	s, err := model.Parse("m.yaml", []byte("version: 1\n"+source))
	if err != nil {
		t.Fatal(err)
	}
	m, err := model.New(s, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}

type answer struct {
	status int
	header http.Header
	body   string
	err    error
}

func send(ctx context.Context, method, url, body string) answer {
	request, _ := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	request.Close = true
	request.Header.Set("Authorization", "Bearer made-up")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{err: err}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(data), err}
}

func ask(m *model.Model, body string) answer {
	return send(context.Background(), http.MethodPost, m.URL()+"/responses", body)
}

// events reads the stream strictly: each is a name, one line of data of that type, and a gap.
func (a answer) events() (events []script.JSON) {
	for block := range strings.SplitSeq(strings.TrimSuffix(a.body, "\n\n"), "\n\n") {
		name, data, _ := strings.Cut(block, "\ndata: ")
		event := script.JSON(data)
		if name != "event: "+event.Get("type").Text() || strings.Contains(data, "\n") {
			return nil
		}
		events = append(events, event)
	}
	return events
}

func (a answer) last() script.JSON {
	if events := a.events(); len(events) > 0 {
		return events[len(events)-1]
	}
	return script.JSON(a.body)
}

func (a answer) said() string { return a.last().Get("response.output.0.content.0.text").Text() }

func TestEachStepOnTheWire(t *testing.T) {
	output := func(item string) script.JSON {
		return script.JSON(`{"type":"response.completed","response":{"output":[` + item + `]}}`)
	}
	for steps, want := range map[string]script.JSON{
		`{say: "${request.model}", repeat: 2}`: output(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":"mm"}]}`),
		`{think: hm}`:                          output(`{"type":"reasoning","summary":[{"text":"hm"}]}`),
		`{tool: a}, {tool: b, namespace: n, call-id: c, arguments: {n: 9007199254740993}}`: output(
			`{"call_id":"call_1","name":"a","arguments":"{}"},{"type":"function_call","call_id":"c","namespace":"n","arguments":"{\"n\":9007199254740993}"}`),
		`{tool: a, arguments: "{broken"}`:                  output(`{"arguments":"{broken"}`),
		`{shell: "echo $${HOME}", arguments: {tty: true}}`: output(`{"name":"exec_command","arguments":"{\"cmd\":\"echo ${HOME}\",\"login\":false,\"tty\":true}"}`),
		`{cell: "text(1)"}`:                                output(`{"type":"custom_tool_call","name":"exec","input":"text(1)"}`),
		`{item: {type: web_search_call}}`:                  output(`{"type":"web_search_call"}`),
		`{together: [{say: é}], split: 1}`:                 output(`{"content":[{"text":"é"}]}`),
		``:                                                 `{"response":{"output":[],"usage":{"input_tokens":12,"output_tokens":4,"total_tokens":16}}}`,
		`{usage: {input: 9, cached: 2, output: 1}}`:        `{"response":{"usage":{"total_tokens":10,"input_tokens_details":{"cached_tokens":2}}}}`,
		`{event: {type: response.incomplete}}`:             `{"type":"response.incomplete","sequence_number":1}`,
		`{say: a}, {fail-response: insufficient_quota}`:    `{"type":"response.failed","response":{"error":{"code":"insufficient_quota"}}}`,
		`{say: a}, {cut: stream}`:                          `{"type":"response.output_item.done"}`,
	} {
		m := start(t, "responses: [["+steps+"]]", model.Options{})
		got := ask(m, `{"model":"m"}`)
		if differences := script.Diff(want, got.last()); got.err != nil || got.header.Get("Content-Type") != "text/event-stream" || len(differences) > 0 || m.Verify() != nil {
			t.Errorf("%s: %v, %v, %v in\n%s", steps, differences, got.err, m.Verify(), got.body)
		}
	}
}

func TestDeltasAddUpToTheText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`(é|😀|\n|\r|"|\$\{a\}|data: |x){0,12}`).Draw(t, "text")
		chunk := rapid.IntRange(0, 5).Draw(t, "chunk")
		m, err := model.New(model.Script{Otherwise: script.Steps{model.Say{Text: script.Literal(text), Chunk: chunk}}}, model.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer m.Close()
		got, joined := ask(m, "{}"), ""
		for _, event := range got.events() {
			delta := event.Get("delta").Text()
			if joined += delta; chunk > 0 && len([]rune(delta)) > chunk {
				t.Fatalf("the delta %q is too long", delta)
			}
		}
		if joined != text || got.said() != text {
			t.Fatalf("got %s", got.body)
		}
	})
}

func TestErrorsAndCuts(t *testing.T) {
	m := start(t, `responses:
- [{http-error: 429, type: usage_limit_reached, message: slow down, retry-after: 1500ms}]
- [{say: half}, {cut: connection}]
- [{cut: connection}]
- [{write: {hex: ff00}}, {cut: stream}]`, model.Options{})
	if got := ask(m, "{}"); got.status != 429 || got.header.Get("Retry-After") != "2" || !got.last().Fits(`{"error":{"type":"usage_limit_reached","message":"slow down"}}`) {
		t.Errorf("http-error: %+v", got)
	}
	if got := ask(m, "{}"); got.err == nil || !strings.Contains(got.body, "half") {
		t.Errorf("cut in mid-body: %+v", got)
	}
	if got := ask(m, "{}"); got.err == nil || got.status != 0 {
		t.Errorf("cut at once: %+v", got)
	}
	if got := ask(m, "{}"); got.err != nil || got.body != "\xff\x00" || m.Verify() != nil {
		t.Errorf("raw bytes: %+v, %v", got, m.Verify())
	}
}

func TestHandlersComeFirstThenResponsesThenTheRest(t *testing.T) {
	m := start(t, `
on:
- {prompt: {$contains: title}, times: 1, steps: [say: a title]}
- {request: {model: other}, steps: [say: other]}
responses: [[say: first]]`, model.Options{})
	const title = `{"input":[{"role":"user","content":[{"type":"input_text","text":"a title, please"}]}]}`
	var got []string
	for _, body := range []string{title, title, `{"model":"other"}`, "{}"} {
		got = append(got, ask(m, body).said())
	}
	if fmt.Sprint(got) != "[a title first other done]" || m.Verify() != nil {
		t.Errorf("%q, %v", got, m.Verify())
	}
}

func TestVerifyNamesWhatWentWrong(t *testing.T) {
	const (
		output = `{"type":"custom_tool_call_output","output":[{"text":"Script failed"},{"text":"no host"}]}`
		failed = `{"input":[` + output + `]}`
	)
	for _, test := range []struct {
		source, body, want string
		status             int
	}{
		{"responses: [[], [say: b]]", "{}", `unused: response 2 of 2, after 1 request: [{"say":"b"}]`, 200},
		{"on: [{prompt: x, steps: []}]", "{}", "unused: handler 1 took 0 requests", 200},
		{"responses: [[expect-output: '42']]", failed, "m.yaml:2: {\"expect-output\":\"42\"}\nexpected  42\noutput    Script failed\n          no host", 400},
		{"responses: [[expect-output: '42']]", `{"input":[{"type":"function_call_output","output":"Chunk ID: a42\nWall time: 0.42\nOutput:\n41"}]}`, "expected  42", 400},
		{"responses: [[expect-output: host]]", `{"input":[` + output + `,{"role":"user"}]}`, "brings no tool output", 400},
		{"responses: [[say: a, expect-request: {model: x}]]", `{"model":"y"}`, `model: expected "x", got "y"`, 200},
		{"responses: [[say: '${request.nope}']]", "{}", "nope", 400},
		{"", "[1]", "not a JSON object", 400},
		{"", "{}" + strings.Repeat(" ", 199), "over the limit of 200 bytes", 413},
		{"responses: [[], []]", "{}" + strings.Repeat(" ", 198), "after 1 request", 200},
	} {
		m := start(t, test.source, model.Options{MaxRequestBytes: 200})
		got := ask(m, test.body)
		if err := m.Verify(); err == nil || !strings.Contains(err.Error(), test.want) || got.status != test.status {
			t.Errorf("%s: status %d, %v", test.source, got.status, err)
		}
	}
}

func TestOnlyAMisdirectedRequestForAResponseIsAProblem(t *testing.T) {
	for path, problem := range map[string]bool{"/chat/completions": true, "/v1/responses": true, "/analytics/codex/turn-costs": false} {
		m := start(t, "", model.Options{})
		if got := send(t.Context(), http.MethodPost, m.URL()+path, "{}"); got.status != 404 || (m.Verify() != nil) != problem {
			t.Errorf("%s: %+v, %v", path, got, m.Verify())
		}
	}
}

func TestBadScriptsGetLineAndCause(t *testing.T) {
	for source, want := range map[string]string{
		"responses:\n- [sya: a]":                        `m.yaml:3: responses: unknown step "sya"`,
		"responses:\n- say: a":                          "m.yaml:3: responses: expected a list of steps",
		"responses:\n- [http-error: 200]":               "from 400 to 599",
		"responses:\n- []\n- [say: a, http-error: 500]": "m.yaml:4: http-error cannot follow say",
		"otherwise: [cut: stream, say: a]":              "m.yaml:2: cut ends the response",
		"otherwise: [say: '${outpux}']":                 `m.yaml:2: say: ${outpux}: unknown variable "outpux"; did you mean "output"?`,
		"otherwise: [cut: wire]":                        "connection",
		"otherwise: [item: {id: a}]":                    `"type"`,
		"on: [{prompt: {$regex: '('}, steps: []}]":      "missing closing )",
	} {
		if _, err := model.Parse("m.yaml", []byte("version: 1\n"+source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", source, err)
		}
	}
	for _, step := range []script.Step{model.Cut{}, script.Expect{Method: "a"}, nil} {
		if _, err := model.New(model.Script{Otherwise: script.Steps{step}}, model.Options{}); err == nil {
			t.Errorf("%#v was accepted", step)
		}
	}
}

func TestAGateHoldsOneResponseAndNoOther(t *testing.T) {
	m := start(t, "responses: [[gate: go, say: held]]", model.Options{})
	held := make(chan answer, 1)
	go func() { held <- ask(m, "{}") }()
	gate := m.URL() + "/fake/gates/go"
	if got := send(t.Context(), http.MethodGet, gate, ""); got.status != 204 || ask(m, "{}").said() != "done" || len(held) > 0 {
		t.Fatalf("at the gate: %+v, %d early answers", got, len(held))
	}
	if got := send(t.Context(), http.MethodPost, gate+"o", ""); got.status != 404 {
		t.Errorf("unknown gate: %+v", got)
	}
	send(t.Context(), http.MethodPost, gate, "")
	if got := <-held; got.said() != "held" {
		t.Errorf("%+v", got)
	}
}

func TestHangingUpAndClosingEndAHang(t *testing.T) {
	m := start(t, "responses: [[hang: forever], [hang: forever, say: never]]", model.Options{})
	ctx, hangUp := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	for i, ctx := range []context.Context{ctx, t.Context()} {
		clients.Go(func() { send(ctx, http.MethodPost, m.URL()+"/responses", "{}") })
		if _, err := m.WaitForRequest(t.Context(), i+1); err != nil {
			t.Fatal(err)
		}
	}
	hangUp()
	m.Close()
	clients.Wait()
	if err := m.Verify(); err == nil || strings.Count(err.Error(), "unused") != 1 || !strings.Contains(err.Error(), "never") {
		t.Error(err)
	}
}

func TestRequestsAreRecordedWithoutCredentials(t *testing.T) {
	var journal strings.Builder
	m := start(t, "", model.Options{Journal: &journal})
	ask(m, "{\n\"n\": 9007199254740993\n}")
	listed := send(t.Context(), http.MethodGet, m.URL()+"/fake/requests", "").last().Get("0")
	upgrade := send(t.Context(), http.MethodGet, m.URL()+"/responses", "")
	m.Close()
	for _, record := range []script.JSON{listed, script.JSON(journal.String())} {
		if !record.Fits(`{"number":1,"header":{"Authorization":["[withheld]"]},"body":{"n":9007199254740993}}`) {
			t.Errorf("got %s", record)
		}
	}
	if strings.Count(journal.String(), "\n") != 1 || upgrade.status != http.StatusUpgradeRequired || m.Verify() != nil {
		t.Errorf("journal %q, upgrade %d, %v", &journal, upgrade.status, m.Verify())
	}
}

func TestWriteHomeReplacesOnlyItsOwn(t *testing.T) {
	m, home := model.Start(t, model.Script{}), filepath.Join(t.TempDir(), "new home")
	for range 2 {
		if env, err := m.WriteHome(home); err != nil || env[0] != "CODEX_HOME="+home {
			t.Fatal(env, err)
		}
	}
	var config struct {
		URL string `toml:"openai_base_url"`
	}
	data, _ := os.ReadFile(filepath.Join(home, "config.toml"))
	if err := toml.Unmarshal(data, &config); err != nil || config.URL != m.URL() {
		t.Errorf("%v in %s", err, data)
	}
	for _, name := range []string{"config.toml", "auth.json"} {
		theirs := t.TempDir()
		if err := os.WriteFile(filepath.Join(theirs, name), []byte("mine"), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := m.WriteHome(theirs)
		if left, _ := os.ReadDir(theirs); err == nil || len(left) != 1 {
			t.Errorf("a home with %s: %v, %v", name, err, left)
		}
	}
}

func TestWhatIsNotServedIsRefusedWithItsStatus(t *testing.T) {
	m := start(t, "", model.Options{})
	if got := send(t.Context(), http.MethodGet, m.URL()+"/responses", ""); got.status != http.StatusUpgradeRequired || m.Verify() != nil {
		t.Errorf("an upgrade: %+v, %v", got, m.Verify())
	}
	request, _ := http.NewRequest(http.MethodPost, m.URL()+"/responses", strings.NewReader("{}"))
	request.Close = true
	request.Header.Set("Content-Encoding", "zstd")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusUnsupportedMediaType || !strings.Contains(fmt.Sprint(m.Verify()), "is compressed") {
		t.Errorf("a compressed body: %s, %v", response.Status, m.Verify())
	}
}
