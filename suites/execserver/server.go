package execserver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"syscall"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/internal/launchenv"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// server is the exec server under test. It is launched at first use.
type server struct {
	*harness.Case
	// Work is an empty folder for the children.
	Work string

	process *harness.Process
	url     string
	// token is what our WebSocket upgrades bear.
	token string
	// remote is set if the server is reached through a relay.
	remote  *remote
	clients []*client
	// started counts the processes that the server has confirmed.
	started int
	// expected are the events, beyond exits, whose logs must be in before absence counts.
	expected []string
}

func newServer(ctx context.Context, c *harness.Case) *server {
	t := &server{Case: c}
	if c.Attached() {
		t.attach(ctx)
	} else {
		t.Work = c.Folder("work")
	}
	return t
}

// Unusable ends the case with the diagnosis of a bad target.
func (t *server) Unusable(ctx context.Context, cause error) {
	if t.process != nil {
		t.process.Unusable(ctx, cause)
	}
	t.Abort("the target is not usable: %v", cause)
}

// Launch starts the server on the case's transport. Only a case that needs more
// than the defaults calls it.
func (t *server) Launch(ctx context.Context, launch harness.Launch) {
	launch.Purposes = append([]string{string(t.Transport)}, launch.Purposes...)
	t.process, t.clients, t.url = t.Case.Launch(launch), nil, ""
	if t.Transport == spec.Stdio {
		return
	}
	line, err := t.process.Announcement(ctx)
	if err == nil {
		err = launchenv.CheckAddress(line, "ws")
	}
	if err != nil {
		t.process.Unusable(ctx, err)
	}
	t.url = line
}

// LaunchFor starts the server with the target's arguments for one more purpose.
func (t *server) LaunchFor(ctx context.Context, purpose string) {
	if t.Attached() && purpose == shortTimings {
		return // It has the timings that its target file gives.
	}
	t.Launch(ctx, harness.Launch{Purposes: []string{purpose}})
}

// Restart starts a fresh server, unless the server is not ours to start.
func (t *server) Restart(ctx context.Context) {
	if !t.Attached() {
		t.Launch(ctx, harness.Launch{})
	}
}

// OnEachTransport runs a check against a fresh server on every transport of the target.
func (t *server) OnEachTransport(ctx context.Context, check func()) {
	for _, t.Transport = range t.Usable {
		t.Restart(ctx)
		check()
	}
}

// URL is the WebSocket address, or "" on stdio.
func (t *server) URL(ctx context.Context) string {
	if t.process == nil {
		t.Restart(ctx)
	}
	return t.url
}

// withToken adds our token, unless the header settles Authorization itself.
func (t *server) withToken(header http.Header) http.Header {
	if _, settled := header["Authorization"]; settled || t.token == "" {
		return header
	}
	with := http.Header{"Authorization": {"Bearer " + t.token}}
	maps.Copy(with, header)
	return with
}

// TryDial opens a connection, and leaves a failure for the case to judge. A query
// is added to any that the address has.
func (t *server) TryDial(ctx context.Context, query string, options orchestrator.Options) (*client, error) {
	address := t.URL(ctx)
	if query != "" && strings.Contains(address, "?") {
		address += "&" + query
	} else if query != "" {
		address += "?" + query
	}
	options.Transcript, options.Header = t.Transcript, t.withToken(options.Header)
	if len(t.clients) > 0 {
		options.Name = fmt.Sprintf("#%d", len(t.clients)+1)
	}
	var conn *orchestrator.Conn
	var err error
	switch {
	case t.remote != nil:
		conn, err = t.dialRelay(ctx, options)
	case t.Transport != spec.Stdio:
		conn, err = orchestrator.Dial(t.Within(ctx, t.Wait.Reply), address, options)
	case len(t.clients) == 0:
		conn = orchestrator.Attach(t.process.Stdout, t.process.Stdin, options)
	default:
		t.Must(errors.New("a case with two connections must ask for the WebSocket transport"))
	}
	if err != nil {
		return nil, err
	}
	t.Cleanup(conn.Close)
	t.clients = append(t.clients, &client{Conn: conn, t: t})
	return t.clients[len(t.clients)-1], nil
}

// Dial opens a connection with no handshake.
func (t *server) Dial(ctx context.Context) *client {
	c, err := t.TryDial(ctx, "", orchestrator.Options{})
	if err != nil {
		t.failToConnect(ctx, fmt.Errorf("opening a connection to it failed: %w", err), len(t.clients) == 0)
	}
	return c
}

// Connect opens a connection with a new session.
func (t *server) Connect(ctx context.Context) *client { return t.Dial(ctx).Handshake(ctx) }

// failToConnect blames the rule only if the server has worked before in this case.
func (t *server) failToConnect(ctx context.Context, cause error, first bool) {
	if first {
		t.Unusable(ctx, cause)
	}
	t.Need(cause)
}

// Resume moves a session whose connection has ended to a new one.
func (t *server) Resume(ctx context.Context, old *client) *client {
	c := t.Dial(ctx)
	t.Need(c.Resume(t.Within(ctx, t.Wait.Reply), old.SessionID()))
	return c
}

// AskToStop does what a launcher would: it ends stdin on stdio, and otherwise sends
// SIGTERM. It returns which.
func (t *server) AskToStop(ctx context.Context) string {
	if t.Transport == spec.Stdio {
		t.Need(t.clients[0].CloseWrite(t.Within(ctx, t.Wait.Reply)))
		return "the end of stdin"
	}
	t.process.Send(syscall.SIGTERM)
	return "SIGTERM"
}
