// Package record stands between a client and a real app-server, and writes a script with
// which the fake app-server replays the conversation. Keys, tokens and home paths are
// taken out in memory, so they never reach the disk.
package record

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/atomicfile"
	"github.com/peerproof/peerproof/internal/datafile"
	"github.com/peerproof/peerproof/internal/proc"
)

// MaxBytes is the most that a conversation may have, in both directions. The script of a
// longer one could not be loaded.
const MaxBytes = datafile.MaxBytes

// drainTime is how long the output of a server that has exited may stay silent before it
// counts as over. A descendant may hold it open.
const drainTime = time.Second

// Options say what to record, and where.
type Options struct {
	// Command starts the server, as in codex app-server.
	Command []string
	// Env is the server's environment. Nil means ours.
	Env []string
	// Out is the script's path.
	Out string
	// Append adds this launch to those that Out already has.
	Append bool
	// Secrets are hidden too.
	Secrets []string

	// The streams are the client's, and carry every byte unchanged.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Signals are passed on to the server.
	Signals <-chan os.Signal
}

// line is one that passed, with its end.
type line struct {
	fromClient bool
	data       []byte
}

type recorder struct {
	Options
	file *file

	mu    sync.Mutex
	lines []line
	size  int
	// asked is set once the client has asked the server to stop.
	asked bool
	// err is the first reason why the script is not whole.
	err error
}

// Run relays until the server exits, and returns its exit status. The script is written
// whole at the end of each turn too, since a client may kill us at any time after that.
func Run(options Options) (status int, err error) {
	if options.Env == nil {
		options.Env = os.Environ()
	}
	r := &recorder{Options: options, file: &file{path: options.Out, shared: options.Append}}
	if err := errors.Join(atomicfile.Check(r.Out), r.file.check()); err != nil {
		return 0, err
	}
	server, err := proc.Start(proc.Command{Argv: r.Command, Env: r.Env})
	if err != nil {
		return 0, fmt.Errorf("the server could not be started: %w", err)
	}
	defer server.Close()

	// It may outlive us: nothing can interrupt a read of stdin.
	go func() {
		r.relay(r.Stdin, server.Stdin, true)
		r.askToStop()
		server.Stdin.Close()
	}()
	var outputs sync.WaitGroup
	outputs.Go(func() { r.relay(draining{server.Stdout, server}, r.Stdout, false) })
	outputs.Go(func() { _, _ = io.Copy(r.Stderr, draining{server.Stderr, server}) })
	r.attend(server)
	for _, output := range []*os.File{server.Stdout, server.Stderr} {
		_ = output.SetReadDeadline(time.Now().Add(drainTime))
	}
	outputs.Wait()

	exit := server.Exit()
	if status = exit.Code; exit.Signal != 0 {
		status = 128 + int(exit.Signal)
	}
	return status, r.finish(status)
}

func (r *recorder) attend(server *proc.Tree) {
	for {
		select {
		case signal := <-r.Signals:
			r.askToStop()
			if number, ok := signal.(syscall.Signal); ok {
				server.Signal(number)
			}
		case <-server.Exited():
			return
		}
	}
}

// draining gives each read after the server's exit a deadline of its own, so that a slow
// client loses nothing.
type draining struct {
	stream *os.File
	server *proc.Tree
}

func (d draining) Read(buffer []byte) (int, error) {
	select {
	case <-d.server.Exited():
		_ = d.stream.SetReadDeadline(time.Now().Add(drainTime))
	default:
	}
	return d.stream.Read(buffer)
}

// relay notes a line before its end is passed on, so the order of the notes is that of
// cause and effect.
func (r *recorder) relay(from io.Reader, to io.Writer, fromClient bool) {
	var pending []byte
	for reader := bufio.NewReaderSize(from, 64<<10); ; {
		piece, err := reader.ReadSlice('\n')
		if len(pending) <= MaxBytes {
			pending = append(pending, piece...)
		}
		isPart := errors.Is(err, bufio.ErrBufferFull)
		if !isPart {
			r.note(line{fromClient: fromClient, data: pending})
			pending = nil
		}
		_, _ = to.Write(piece) // What one side no longer reads is still a part of the record.
		if err != nil && !isPart {
			return
		}
	}
}

func (r *recorder) note(l line) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.size += len(l.data); r.size > MaxBytes && r.err == nil {
		r.err = fmt.Errorf("the conversation has more than %d MiB, which is the most that a script may have", MaxBytes>>20)
	}
	if r.err != nil || len(l.data) == 0 {
		return
	}
	if r.lines = append(r.lines, l); !l.fromClient && script.JSON(l.data).Get("method") == `"turn/completed"` {
		r.save(nil)
	}
}

func (r *recorder) askToStop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.asked {
		r.asked = true
		r.save(nil)
	}
}

func (r *recorder) finish(status int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.asked {
		r.save(nil)
	} else {
		r.save(&status)
	}
	r.asked = true
	switch {
	case r.err != nil && r.file.saved:
		return fmt.Errorf("%s has only the start of the conversation: %w", r.Out, r.err)
	case r.err != nil:
		return fmt.Errorf("nothing was recorded: %w", r.err)
	case !r.file.saved:
		fmt.Fprintln(r.Stderr, "peerproof: the client sent no message, so nothing was recorded")
	}
	return nil
}

// save needs the lock. Death is the status of a server that exited unasked.
func (r *recorder) save(death *int) {
	if r.err != nil {
		return
	}
	if played := convert(r.lines, newRedactor(r.Options, r.lines), death); played.hasClient {
		r.err = r.file.save(played)
	}
}
