package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/peerproof/peerproof/cmd/peerproof/internal/record"
	"github.com/peerproof/peerproof/internal/atomicfile"
	"github.com/peerproof/peerproof/internal/datafile"
	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/internal/text"
)

type recordFlags struct {
	record.Options
	install     string
	secretFiles []string
}

func newRecordCommand() *cobra.Command {
	var f recordFlags
	command := &cobra.Command{
		Use:   "record --out FILE -- SERVER...",
		Short: "Relay between a client and a real app-server, and write a script that replays it",
		Long: `Relay between a client and a real app-server, and write a script that replays it.

Give this command to your client in place of the server's. For a client that takes only
the path of codex, --install DIR makes DIR/codex, which records each launch.
Keys, tokens and home paths are taken out before the script is written.`,
		Example: `  peerproof record --out turn.json -- codex app-server
  peerproof record --out turn.json --install bin -- codex
  peerproof fake install replay --script turn.json`,
		DisableFlagsInUseLine: true,
		RunE: func(command *cobra.Command, args []string) error {
			if f.Command = args; f.Out == "" || len(args) == 0 || command.ArgsLenAtDash() != 0 {
				return errors.New("name the script and the server, as in: peerproof record --out turn.json -- codex app-server")
			}
			if err := f.readSecrets(); err != nil {
				return err
			}
			if command.Flags().Changed("install") {
				return f.installRecorder()
			}
			return f.run()
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.Out, "out", "o", "", "write the script to this `FILE`")
	flags.StringVar(&f.install, "install", "", "record nothing yet, but make `DIR`/codex, which does")
	flags.BoolVar(&f.Append, "append", false, "add a launch to the script in place of replacing it")
	flags.StringArrayVar(&f.secretFiles, "redact-file", nil, "also hide each line of a `FILE`")
	return command
}

func (f *recordFlags) readSecrets() error {
	for _, path := range f.secretFiles {
		lines, err := datafile.Lines(path)
		if err != nil {
			return err
		}
		for _, line := range lines {
			f.Secrets = append(f.Secrets, strings.TrimSpace(line))
		}
	}
	return nil
}

func (f *recordFlags) run() error {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	// A client that closes our stdout must not kill us before the script is written.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	f.Stdin, f.Stdout, f.Stderr, f.Signals = os.Stdin, os.Stdout, os.Stderr, signals
	status, err := record.Run(f.Options)
	if err != nil {
		return err
	}
	return exitStatus(status)
}

const recorderHead = "#!/bin/sh\n# Made by peerproof record.\n"

// installRecorder makes every path absolute, since the client chooses PATH and the folder.
func (f *recordFlags) installRecorder() error {
	path, err := filepath.Abs(filepath.Join(f.install, "codex"))
	if err != nil || f.install == "" {
		return errors.New("--install needs a folder")
	}
	if old, err := datafile.Read(path); !errors.Is(err, fs.ErrNotExist) && !bytes.HasPrefix(old, []byte(recorderHead)) {
		return fmt.Errorf("%s is there already and is not a recorder; choose another folder", path)
	}
	server, err := exec.LookPath(f.Command[0])
	if err != nil {
		return err
	}
	if f.Command[0] = absolute(server); f.Command[0] == path {
		return fmt.Errorf("%s is the recorder itself; name the real codex", server)
	}
	if slices.Contains(f.Command, "app-server") {
		return errors.New("with --install, leave out app-server and its arguments: the client gives them")
	}
	recorder := []string{selfexec.Executable(), "record", "--append", "--out", absolute(f.Out)}
	for _, file := range f.secretFiles {
		recorder = append(recorder, "--redact-file", absolute(file))
	}
	if err := os.MkdirAll(f.install, 0o755); err != nil {
		return err
	}
	if !f.Append {
		if err := record.Reset(f.Out); err != nil {
			return err
		}
	}
	program := fmt.Appendf([]byte(recorderHead), "for word; do\n  [ \"$word\" = app-server ] && exec %s -- %[2]s \"$@\"\ndone\nexec %[2]s \"$@\"\n",
		text.Command(recorder...), text.Command(f.Command...))
	if err = atomicfile.Write(path, program, 0o755); err == nil {
		fmt.Println(path)
	}
	return err
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path) // installRecorder has seen that the working folder is known.
	return whole
}
