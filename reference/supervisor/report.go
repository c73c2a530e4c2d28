package supervisor

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// Marker begins the line on which the supervisor reports a [SpawnError] as JSON.
const Marker = "[peerproof-supervisor] spawn failed: "

// survivorsLine tells the supervisor's status 1 from the server's.
const survivorsLine = "supervise: some of the server's processes outlived SIGKILL\n"

const excerptLength = 400

// SpawnError says why the server did not start.
type SpawnError struct {
	// Thrown is for owners written in Node. It is false for the codes that Node's spawn
	// reports as an event, such as ENOENT, and true for those that it throws.
	Thrown bool `json:"thrown"`
	// Code is the name of the errno.
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Error is the message.
func (e *SpawnError) Error() string { return e.Message }

func newSpawnError(program, code string) *SpawnError {
	failure := &SpawnError{Thrown: true, Code: code, Message: "spawn " + program + " " + code}
	switch code {
	case "ENOENT", "EACCES", "EAGAIN", "EMFILE", "ENFILE":
		failure.Thrown = false
	}
	return failure
}

func parseReport(line string) *SpawnError {
	var failure SpawnError
	if report, marked := strings.CutPrefix(line, Marker); !marked || jsonrpc.Decode([]byte(report), &failure) != nil {
		return nil
	}
	return &failure
}

// Exit is how a supervised server ended.
type Exit struct {
	Code int
	// Signal is zero unless a signal ended it.
	Signal syscall.Signal
	// Stderr is its last 64 KiB, unfiltered. Show users [Exit.Excerpt] instead.
	Stderr string
}

// String reads as the end of "the server ...".
func (e Exit) String() string { return fmt.Sprint(proc.Exit{Code: e.Code, Signal: e.Signal}) }

// SpawnError is nil if the server did start. A server may print anything, so a
// report counts only with status 127, on the last line, and well typed.
func (e Exit) SpawnError() *SpawnError {
	if e.Code != statusSpawnFailed {
		return nil
	}
	lines := strings.TrimRight(e.Stderr, "\r\n")
	return parseReport(lines[strings.LastIndexByte(lines, '\n')+1:])
}

// Excerpt is the last 400 characters of stderr, fit for an error message: a report
// is replaced by its message, the secrets are removed and control codes are escaped.
func (e Exit) Excerpt(secrets ...string) string {
	lines := strings.Split(strings.ReplaceAll(e.Stderr, "\r\n", "\n"), "\n")
	for i, line := range lines {
		if start := strings.Index(line, Marker); start >= 0 {
			if failure := parseReport(line[start:]); failure != nil {
				lines[i] = line[:start] + failure.Message
			}
		}
	}
	// The ellipsis keeps the two sides of a marker from joining into another.
	shown := strings.ReplaceAll(strings.Join(lines, "\n"), strings.TrimSpace(Marker), "...")
	// Secrets go before the cut, which could leave half of one.
	for _, secret := range secrets {
		if secret != "" {
			shown = strings.ReplaceAll(shown, secret, "[redacted]")
		}
	}
	characters := []rune(text.Printable(strings.TrimSpace(shown)))
	return string(characters[max(0, len(characters)-excerptLength):])
}
