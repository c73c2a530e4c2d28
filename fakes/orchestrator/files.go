package orchestrator

import (
	"context"
	"encoding/base64"

	"github.com/peerproof/peerproof/spec/execwire"
)

// Files calls the common file methods. [Conn.Send] takes the others.
type Files struct {
	conn    *Conn
	sandbox *execwire.Sandbox
}

// Files addresses the server's files, under a sandbox unless that is nil.
func (c *Conn) Files(sandbox *execwire.Sandbox) Files { return Files{conn: c, sandbox: sandbox} }

func (f Files) at(path string) execwire.PathParams {
	return execwire.PathParams{Path: execwire.FileURIOf(path), Sandbox: f.sandbox}
}

// Read returns a file's contents.
func (f Files) Read(ctx context.Context, path string) ([]byte, error) {
	contents, err := resultOf[execwire.FileContents](ctx, f.conn.Send(execwire.MethodReadFile, f.at(path)))
	return contents.Data, err
}

// Write replaces a file's contents.
func (f Files) Write(ctx context.Context, path string, data []byte) error {
	params := execwire.WriteFileParams{PathParams: f.at(path), DataBase64: base64.StdEncoding.EncodeToString(data)}
	return f.conn.Send(execwire.MethodWriteFile, params).Result(ctx, nil)
}

// Metadata describes a path.
func (f Files) Metadata(ctx context.Context, path string) (execwire.FileMetadata, error) {
	return resultOf[execwire.FileMetadata](ctx, f.conn.Send(execwire.MethodGetMetadata, f.at(path)))
}

// List returns a directory's entries.
func (f Files) List(ctx context.Context, path string) ([]execwire.DirectoryEntry, error) {
	directory, err := resultOf[execwire.Directory](ctx, f.conn.Send(execwire.MethodReadDirectory, f.at(path)))
	return directory.Entries, err
}

// MakeDirectory makes a directory and its parents.
func (f Files) MakeDirectory(ctx context.Context, path string) error {
	return f.conn.Send(execwire.MethodCreateDirectory, f.at(path)).Result(ctx, nil)
}

// Remove removes a path and all below it.
func (f Files) Remove(ctx context.Context, path string) error {
	return f.conn.Send(execwire.MethodRemove, f.at(path)).Result(ctx, nil)
}
