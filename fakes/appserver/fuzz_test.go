package appserver

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/peerproof/peerproof/fakes/internal/scripttest"
	"github.com/peerproof/peerproof/fakes/script"
)

func FuzzParse(f *testing.F) {
	scripttest.FuzzParse(f, Parse,
		`turns: [[{tool: t, arguments: {a: 1}, as: r}, {approve: ls, decision: accept}, {say: "${r.id}", chunk: 1}, {usage: {input: 1}}, {fail-turn: a}]]`,
		"on: [{method: a, params: {b: {$present: true}}, times: 1, steps: [{default: {}}]}]\nignore: [sigterm]\naccount: none\nlifetime: 1h",
		`launches: [{stopping: [{write-auth: {}}], turns: []}, {steps: [{spawn: a, ignore: [sighup]}, {stderr: {hex: ff}}, {close: stdout}, {exit: 0}]}]`,
	)
}

// FuzzJournal writes an entry that a kill cuts short, between two whole ones. Those must be
// read back, whatever a client's line held, and nothing else.
func FuzzJournal(f *testing.F) {
	f.Add([]byte(`{"id":1,"params":{"version":1,"time":"2026-01-01T00:00:00Z"}}`), uint16(90))
	f.Add([]byte("\xff\n"), uint16(3))
	f.Fuzz(func(t *testing.T, line []byte, cut uint16) {
		event := script.Event{Kind: script.Received, Bytes: line}
		if compact, err := script.JSON(line).MarshalJSON(); err == nil && utf8.Valid(line) {
			event = script.Event{Kind: script.Received, Message: script.JSON(compact)}
		}
		shared := &folderStore{dir: t.TempDir()}
		path := filepath.Join(shared.dir, journalFile)
		add := func(launch int) int64 {
			if err := record(shared, launch, Entry{Event: event}); err != nil {
				t.Fatal(err)
			}
			info, _ := os.Stat(path)
			return info.Size()
		}
		start, end := add(1), add(2)
		if err := os.Truncate(path, start+int64(cut)%(end-start)); err != nil {
			t.Fatal(err)
		}
		if journal, err := shared.journal(); err != nil || len(journal) != 1 {
			t.Fatal(journal, err)
		}
		add(3)
		journal, err := shared.journal()
		if err != nil || len(journal) != 2 || journal[1].Launch != 3 || script.JSONOf(journal[1].Event) != script.JSONOf(journal[0].Event) {
			t.Fatal(journal, err)
		}
	})
}

// FuzzConversation wants the built-in answers to be JSON, to outlast any lines of a client,
// and still to answer the request that follows them.
func FuzzConversation(f *testing.F) {
	const thread = `"00000000-0000-7000-8000-000100000001"`
	f.Add(`{"id":1,"method":"thread/start","params":{"cwd":"/"}}` + "\n" + `{"id":2,"method":"turn/start","params":{"threadId":` + thread + `,"input":[]}}`)
	f.Add(`{"id":"a","method":"account/login/start","params":{"type":"apiKey","apiKey":"${k}"}}` + "\n" + `{"id":3,"method":"config/read"}`)
	f.Add(`{"id":4,"method":"thread/resume","params":{"threadId":7}}` + "\n[\xff\n" + `{"id":4,"method":"turn/interrupt","params":[]}`)
	f.Fuzz(func(t *testing.T, lines string) {
		if strings.Contains(lines, "the barrier") {
			t.Skip("the lines could answer for it")
		}
		conn := InMemory(t, Script{}).Connect(Launch{})
		go fmt.Fprintf(conn.Stdin, "%s\n%s\n%s\n", `{"id":0,"method":"initialize","params":{"clientInfo":{"name":"a","version":"1"}}}`,
			lines, `{"id":"the barrier","method":"model/list","params":{}}`)
		output := json.NewDecoder(conn.Stdout)
		for message := script.JSON(""); !message.Fits(`{"id":"the barrier","result":{}}`); {
			if err := output.Decode(&message); err != nil {
				t.Fatalf("after %s: %v", message, err)
			}
		}
		conn.Stdin.Close()
		_, _ = io.Copy(io.Discard, conn.Stdout)
		if code := conn.Wait(); code != 0 {
			t.Fatal("exit status ", code)
		}
	})
}
