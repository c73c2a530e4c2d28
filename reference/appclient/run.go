package appclient

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/peerproof/peerproof/reference/supervisor"
)

// exitWait is how long a server whose pipe has closed gets to show that it has exited.
const exitWait = time.Second

// Run plays one turn. The context is its deadline and its cancellation.
//
// Whatever the outcome, Run cancels running tools, stops the server and its
// descendants, saves a refreshed login and removes the private folder, in that order,
// before it returns. The error is an [*Error], or else the caller's own, unchanged: a
// tool's, the context's cause, or that of OnReceipt. If there are several, it is the first.
func Run(ctx context.Context, request Request) (Result, error) {
	if request.Env == nil {
		request.Env = os.Environ()
	}
	request.Auth = cmp.Or(request.Auth, APIKey)
	request.APIKey = cmp.Or(request.APIKey, lookup(request.Env, "OPENAI_API_KEY"))
	if err := request.validate(); err != nil {
		return Result{}, err
	}
	if ctx.Err() != nil {
		return Result{}, interruption(ctx)
	}

	s := &session{request: &request}
	err := s.runPrivately(ctx)
	receipt := Receipt{Source: "codex-cli", Model: request.Model, Accounting: Unknown}
	if s.turn.usage != nil {
		receipt.Accounting, receipt.Usage = Partial, *s.turn.usage
	}
	if request.OnReceipt != nil {
		err = firstError(err, request.OnReceipt(receipt))
	}
	if err != nil {
		return Result{Usage: receipt.Usage}, err
	}
	return Result{Output: string(s.turn.output), Usage: receipt.Usage}, nil
}

// firstError is cmp.Or for errors of the caller's, which need not be comparable.
func firstError(first, second error) error {
	if first != nil {
		return first
	}
	return second
}

func (s *session) runPrivately(ctx context.Context) (err error) {
	home, err := newHome(s.request)
	if err != nil {
		return err
	}
	defer func() { err = firstError(err, home.close()) }()

	program := cmp.Or(s.request.Codex, "codex")
	if filepath.Base(program) != program { // The server starts in another folder.
		if program, err = filepath.Abs(program); err != nil {
			return startFailure(err)
		}
	}
	server, err := supervisor.Start(supervisor.Command{
		Argv:    append([]string{program}, serverArguments(s.request.Auth)...),
		Env:     home.environment(s.request),
		Dir:     home.workspace(),
		Lease:   home.lease,
		Options: supervisor.Options{Graces: s.request.graces()},
	})
	if err != nil {
		return startFailure(err)
	}
	s.workspace = home.workspace()
	return s.attend(ctx, server.Stdin, server.Stdout, server, func() []string { return append(home.tokens(), s.request.APIKey) })
}

// process is what the session needs of a [supervisor.Process].
type process interface {
	Exited() <-chan struct{}
	Exit() supervisor.Exit
	Stop() error
}

// attend holds the conversation and then stops the server.
func (s *session) attend(ctx context.Context, stdin io.Writer, stdout io.Reader, server process, secrets func() []string) (err error) {
	defer func() {
		if survived := server.Stop(); survived != nil {
			err = firstError(err, failf(RuntimeCleanupFailed, "cannot stop Codex: %v", survived))
		}
	}()
	// Tools run under this context, so they are aborted before any signal is sent.
	working, abort := context.WithCancel(ctx)
	s.link = newLink(working, stdin, stdout)
	err = s.converse(working)
	abort()

	if s.lostPipe == "" {
		return err
	}
	select {
	case <-server.Exited():
		return exitFailure(server.Exit(), secrets())
	case <-time.After(exitWait):
	case <-ctx.Done():
	}
	return failf(RuntimeUnavailable, "Codex closed its %s before the turn ended", s.lostPipe)
}

// errPipeLost ends the conversation. Only the server's exit can say more.
var errPipeLost = errors.New("a pipe to Codex has closed")

// redact leaves alone a key so short that it would match ordinary words.
func (s *session) redact(text string) string {
	const shortestKey = 6
	if len(s.request.APIKey) < shortestKey {
		return text
	}
	return strings.ReplaceAll(text, s.request.APIKey, "[redacted]")
}
