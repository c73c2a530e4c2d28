package execserver

import (
	"context"
	"encoding/base64"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec/execwire"
)

// notFound is written out, as the names of the log events are.
const notFound = -32004

// URI names a path in the work folder.
func (t *server) URI(name string) execwire.FileURI {
	return execwire.FileURIOf(path.Join(t.Work, name))
}

// At is the params that name a path in the work folder.
func (t *server) At(name string) execwire.PathParams { return execwire.PathParams{Path: t.URI(name)} }

// Writing is the params of fs/writeFile.
func (t *server) Writing(name, contents string) execwire.WriteFileParams {
	return execwire.WriteFileParams{PathParams: t.At(name), DataBase64: encoded(contents)}
}

// Copying is the params of a recursive fs/copy.
func (t *server) Copying(source, destination string) execwire.CopyParams {
	return execwire.CopyParams{Source: t.URI(source), Destination: t.URI(destination), Recursive: true}
}

// Opening is the params of fs/open.
func (t *server) Opening(id, name, mode string) execwire.OpenParams {
	return execwire.OpenParams{Handle: handle(id), PathParams: t.At(name), Mode: mode}
}

// Walking is the params of a walk with room to spare.
func (t *server) Walking(name string) execwire.WalkParams {
	return execwire.WalkParams{PathParams: t.At(name), Options: execwire.WalkOptions{MaxDepth: 16, MaxDirectories: 100, MaxEntries: 100}}
}

func handle(id string) execwire.Handle { return execwire.Handle{HandleID: id} }

func block(id string, offset, length uint64) execwire.ReadBlockParams {
	return execwire.ReadBlockParams{Handle: handle(id), Offset: offset, Len: length}
}

func blockOf(id string, offset uint64, data string) execwire.WriteBlockParams {
	return execwire.WriteBlockParams{Handle: handle(id), Offset: offset, Data: []byte(data)}
}

func encoded(data string) string { return base64.StdEncoding.EncodeToString([]byte(data)) }

// call is a method with its params, for a table of them.
type call struct {
	method string
	params any
}

// ConnectIn opens a session, and runs a script that sets the stage.
func (t *server) ConnectIn(ctx context.Context, script string, args ...string) *client {
	c := t.Connect(ctx)
	c.Prepare(ctx, "set -e; "+script, args...)
	return c
}

// Do makes a call that has to succeed for the case to go on.
func (c *client) Do(ctx context.Context, method string, params any, options ...orchestrator.Option) {
	decode[struct{}](c.t, c.Call(ctx, method, params, options...))
}

// Shows returns what a script prints. Files are judged this way, so that a file method
// is never its own witness.
func (c *client) Shows(ctx context.Context, script string, args ...string) string {
	return c.Run(ctx, c.t.Shell(script, args...)).Output()
}

// Names lists the work folder's tree, in one line.
func (c *client) Names(ctx context.Context) string {
	return strings.Join(strings.Fields(c.Shows(ctx, `find . ! -name . | cut -c3- | LC_ALL=C sort`)), " ")
}

// Advertises reports whether the handshake named a capability.
func (c *client) Advertises(capability string) bool {
	for _, m := range c.Messages() {
		if gjson.GetBytes(m.Result, "environmentInfo.capabilities."+capability).Bool() {
			return true
		}
	}
	return false
}

// Advertising makes the rule not apply to a server that lacks the capability, since
// clients then do without it.
func (c *client) Advertising(capability string) *client {
	if !c.Advertises(capability) {
		c.t.NotApplicable("the target does not advertise the capability %s", capability)
	}
	return c
}
