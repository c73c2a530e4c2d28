//go:build interop

// Package endtoend_test runs real Codex on the fake model and the reference programs.
// Use `make interop-end-to-end interop-collect`, which builds and installs what it needs.
package endtoend_test

import (
	"bufio"
	"context"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
)

const patience = time.Minute

var (
	peerproof = inRepository("bin/peerproof")
	codex     = inRepository(".interop/codex-0.177.3/node_modules/.bin/codex")
)

func inRepository(name string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", name))
	if err != nil {
		log.Fatal(err)
	}
	return path
}

func TestMain(m *testing.M) {
	interfaces, err := net.Interfaces()
	if err != nil {
		log.Fatal(err)
	}
	for _, found := range interfaces {
		if found.Flags&net.FlagUp != 0 && found.Flags&net.FlagLoopback == 0 {
			log.Fatalf("%s is up; these tests run only inside interop/offline", found.Name)
		}
	}
	m.Run()
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(t *testing.T, path, contents string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(contents), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// privateEnv has nothing of the user's but PATH.
func privateEnv(t *testing.T, more ...string) []string {
	return append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LC_ALL=C"}, more...)
}

// program is a process tree that ends with the test.
type program struct {
	*proc.Tree
	// stderr waits for the stream to end.
	stderr func() string
}

func start(t *testing.T, env []string, argv ...string) program {
	t.Helper()
	tree, err := proc.Start(proc.Command{Argv: argv, Env: env, Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	var written []byte
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		written, _ = io.ReadAll(tree.Stderr)
	}()
	p := program{tree, func() string {
		<-ended
		return string(written)
	}}
	timeout := time.AfterFunc(patience, tree.Close)
	t.Cleanup(func() {
		timeout.Stop()
		if tree.Close(); t.Failed() {
			t.Logf("stderr of %q:\n%s", argv, p.stderr())
		}
	})
	return p
}

// startReference returns the program and the address that it listens on.
func startReference(t *testing.T, args ...string) (program, string) {
	t.Helper()
	p := start(t, privateEnv(t), append([]string{peerproof, "reference"}, args...)...)
	lines := bufio.NewScanner(p.Stdout)
	if !lines.Scan() {
		t.Fatalf("%s printed no address", args[0])
	}
	return p, lines.Text()
}
