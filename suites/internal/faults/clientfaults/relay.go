package clientfaults

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/spec/adapterwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

type relay struct {
	hooks
	key string

	mu sync.Mutex
	// asked is the harness's run, before any change.
	asked  adapterwire.Run
	server string
	reason string
	marker string
}

func runRelay(key string, argv []string) int {
	r := &relay{hooks: table.Hooks(key), key: key}
	good := exec.Command(argv[0], argv[1:]...)
	good.Stderr = os.Stderr
	stdin, err := good.StdinPipe()
	check(err)
	stdout, err := good.StdoutPipe()
	check(err)
	check(good.Start())
	go func() {
		r.pump(os.Stdin, stdin, r.inbound)
		stdin.Close()
	}()
	r.pump(stdout, os.Stdout, r.outbound)
	_ = good.Wait()
	return good.ProcessState.ExitCode()
}

// check makes a broken wrapper loud, so that it cannot pass for a fault.
func check(err error) {
	if err != nil {
		panic(fmt.Sprint("the fault's wrapper failed: ", err))
	}
}

func (r *relay) pump(from io.Reader, to io.Writer, change func(adapterwire.Message) adapterwire.Message) {
	lines := jsonrpc.NewLineReader(from, adapterwire.MaxLineBytes)
	for line, err := lines.Read(); err == nil; line, err = lines.Read() {
		message, err := adapterwire.Decode(line)
		check(err)
		r.mu.Lock()
		write(to, change(message))
		r.mu.Unlock()
	}
}

func write(to io.Writer, message adapterwire.Message) {
	if message != nil {
		line, err := adapterwire.Encode(message)
		check(err)
		_, _ = to.Write(line)
	}
}

func (r *relay) inbound(message adapterwire.Message) adapterwire.Message {
	switch message := message.(type) {
	case adapterwire.Run:
		r.asked = message
		if r.insertShim(&message); r.run != nil {
			r.run(r, &message)
		}
		return message
	case adapterwire.ToolResult:
		if r.toolResult != nil {
			r.toolResult(&message)
		}
		return message
	case adapterwire.Cancel:
		r.reason = message.Reason
	}
	return message
}

func (r *relay) outbound(message adapterwire.Message) adapterwire.Message {
	switch message := message.(type) {
	case adapterwire.Hello:
		r.marker = message.Marker
	case adapterwire.Done:
		if r.done != nil && !r.done(r, &message) {
			return nil
		}
		return message
	case adapterwire.ToolAborted:
		if r.hidesAbort {
			return nil
		}
	}
	return message
}

// insertShim leaves a missing program missing.
func (r *relay) insertShim(run *adapterwire.Run) {
	r.server = cmp.Or(run.Codex, filepath.Join(filepath.SplitList(run.Env["PATH"])[0], "codex"))
	if _, err := os.Stat(r.server); err != nil {
		return
	}
	dir := filepath.Dir(r.server) + "-shim"
	path := filepath.Join(dir, "codex")
	check(os.Mkdir(dir, 0o700))
	check(os.WriteFile(path+".json", []byte(script.JSONOf(shimOrders{Fault: r.key, Server: r.server, Env: run.Env})), 0o600))
	check(os.WriteFile(path, []byte("#!"+strings.Join(selfexec.Argv(shimHelper), " ")+"\n"), 0o700))
	if run.Codex != "" {
		run.Codex = path
	} else {
		run.Env["PATH"] = dir + string(os.PathListSeparator) + run.Env["PATH"]
	}
}

func (r *relay) fake() *appserver.Fake {
	fake, err := appserver.Attach(filepath.Dir(r.server))
	check(err)
	return fake
}

// sent lists the params of the fake's notifications with a method.
func (r *relay) sent(method string) (params []script.JSON) {
	journal, err := r.fake().Journal()
	check(err)
	for _, entry := range journal.Of(script.Sent) {
		if entry.Message.Get("method").Text() == method {
			params = append(params, entry.Message.Get("params"))
		}
	}
	return params
}

func (r *relay) await(kind script.Kind) appserver.Entry {
	entry, err := r.fake().Await(context.Background(), kind, nil)
	check(err)
	return entry
}

// userLogin is the auth.json of a subscription run.
func (r *relay) userLogin() string { return userLogin(r.asked.Env) }

func userLogin(env map[string]string) string {
	return filepath.Join(cmp.Or(env["CODEX_HOME"], filepath.Join(env["HOME"], ".codex")), "auth.json")
}
