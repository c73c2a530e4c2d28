//go:build linux && soak

package record_test

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/cmd/peerproof/internal/record"
	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
)

func TestLimitOfAConversation(t *testing.T) {
	// The server is cat, so the message passes twice.
	text := strings.Repeat("word ", (record.MaxBytes/2-100)/5)
	sent := string(script.JSONf(`{"method":"a","params":%v}`, text)) + "\n"
	out := filepath.Join(t.TempDir(), "big.json")
	if _, err := record.Run(record.Options{Command: []string{"cat"}, Out: out, Stdin: strings.NewReader(sent), Stdout: io.Discard, Stderr: io.Discard}); err != nil {
		t.Fatal(err)
	}
	conn := replayer(t, out).Connect(appserver.Launch{})
	go func() {
		_, _ = io.WriteString(conn.Stdin, `{"method":"a"}`+"\n")
	}()
	replayed := make([]byte, len(sent)-2)
	if _, err := io.ReadFull(conn.Stdout, replayed); err != nil || !bytes.HasPrefix([]byte(sent), replayed) {
		t.Errorf("%v: %.100s", err, replayed)
	}
}
