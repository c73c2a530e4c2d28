//go:build soak

package appserver_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/fakes/appserver"
)

func TestLimitOfALine(t *testing.T) {
	const opening, limit = `{"id":"long","method":"model/list","params":{}`, 256 << 20
	fake, conn, c := connect(t, "")
	c.call("initialize", `{"clientInfo":{"name":"test","version":"1"}}`)
	padding := strings.Repeat(" ", limit-len(opening)-1)
	fmt.Fprint(conn.Stdin, opening, padding, "}\n")
	c.until(`{"id":"long","result":{}}`)

	fmt.Fprint(conn.Stdin, opening, padding, " }\n")
	if code, err := conn.Wait(), fake.Verify(); code != appserver.ExitFailed || !strings.Contains(fmt.Sprint(err), "more than 256 MiB") {
		t.Error(code, err)
	}
}

func TestLimitOfRepeat(t *testing.T) {
	// The variable makes the second step too long only when it is played.
	fake, conn, _ := connect(t, `steps: [{write: ab, repeat: 134217728}, {write: "${cwd}", repeat: 30000000}]`)
	written, _ := io.Copy(io.Discard, conn.Stdout)
	if err := fake.Verify(); written != 256<<20 || !strings.Contains(fmt.Sprint(err), "more than 256 MiB") {
		t.Error(written, err)
	}
}
