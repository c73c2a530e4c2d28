package appserver

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/text"
)

// JournalVersion is the version of the journal's format.
const JournalVersion = 1

// The kinds of entry, besides those of package script.
const (
	// Started has a Process, and begins each launch.
	Started script.Kind = "start"
	// Invoked has a Process that is not a server, such as `codex --version`.
	Invoked script.Kind = "command"
	// Spawned has the Process of the descendant named by Text.
	Spawned script.Kind = "descendant"
	// StdinEnded says that the fake read the end of its input.
	StdinEnded script.Kind = "stdin-end"
	// Signalled has the signal in Text, as a [Stop]. Peer names a descendant that got it.
	Signalled script.Kind = "signal"
	// Exited has the cause in Text, the Problems, and a Code unless a signal is the end.
	Exited script.Kind = "exit"
)

// Entry is one line of the journal.
type Entry struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	// Launch counts the servers from 1. It is 0 for another command.
	Launch int `json:"launch"`
	script.Event
	*Process
	Code     *int     `json:"code,omitzero"`
	Problems []string `json:"problems,omitzero"`
}

// Process is how a process found itself when it started. In memory it has no pid.
type Process struct {
	Argv []string          `json:"argv"`
	Env  map[string]string `json:"env"`
	Cwd  string            `json:"cwd"`
	PID  int               `json:"pid,omitzero"`
	// Parent and Group are ids. Birth tells the process from a later one with its pid.
	Parent int    `json:"parent,omitzero"`
	Group  int    `json:"group,omitzero"`
	Birth  uint64 `json:"birth,omitzero"`
	// Config is what config.toml and the -c overrides add up to.
	Config script.JSON `json:"config,omitzero"`
	// Workspace is the working directory, Root its parent, and Home is $CODEX_HOME.
	Workspace *Folder `json:"workspace,omitzero"`
	Root      *Folder `json:"root,omitzero"`
	Home      *Folder `json:"home,omitzero"`
}

// Alive reports whether the process still runs. It is always false on Windows.
func (p *Process) Alive() bool { return proc.ID{PID: p.PID, Started: p.Birth}.Alive() }

// Folder is a look at a directory.
type Folder struct {
	Path string `json:"path"`
	// Mode is in octal, as in "0700".
	Mode string `json:"mode"`
	// Names are the first 100 in it.
	Names []string `json:"names"`
}

func lookAt(path string) *Folder {
	const mostNames = 100
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	info, err := dir.Stat()
	if err != nil {
		return nil
	}
	names, _ := dir.Readdirnames(mostNames) // An empty folder gives an error.
	return &Folder{Path: path, Mode: fmt.Sprintf("%04o", info.Mode()&fs.ModePerm), Names: append([]string{}, names...)}
}

func (p *Process) lookAround() {
	if p.Home = lookAt(p.Env["CODEX_HOME"]); p.Cwd != "" {
		p.Workspace, p.Root = lookAt(p.Cwd), lookAt(filepath.Dir(p.Cwd))
	}
}

// Journal is what every launch saw and did, in order.
type Journal []Entry

// Of keeps the entries of one kind.
func (j Journal) Of(kind script.Kind) (entries Journal) {
	for _, entry := range j {
		if entry.Kind == kind {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Received lists the messages that came with a method. With "" it lists the responses.
func (j Journal) Received(method string) (messages []script.JSON) {
	for _, entry := range j.Of(script.Received) {
		if entry.Message != "" && entry.Message.Get("method").Text() == method {
			messages = append(messages, entry.Message)
		}
	}
	return messages
}

func (j Journal) problemsOf(launch int) []string {
	var events []script.Event
	for _, entry := range j {
		if entry.Launch == launch {
			events = append(events, entry.Event)
		}
	}
	return engine.Problems(events)
}

func (j Journal) problems(s Script) (problems []string) {
	starts := j.Of(Started)
	for _, start := range starts {
		for _, problem := range j.problemsOf(start.Launch) {
			if len(starts) > 1 {
				problem = fmt.Sprintf("launch %d: %s", start.Launch, problem)
			}
			problems = append(problems, problem)
		}
	}
	wanted := len(s.Launches)
	if len(s.Turns)+len(s.Steps) > 0 || len(s.requiredHandlers()) > 0 {
		wanted = max(wanted, 1)
	}
	if len(starts) < wanted {
		problems = append(problems, fmt.Sprintf("unused: the script is for %s, and `codex app-server` was started %s",
			text.Count(wanted, "start"), text.Count(len(starts), "time")))
	}
	return problems
}

func (s Script) requiredHandlers() (required []Handler) {
	for _, handler := range s.On {
		if !handler.Optional {
			required = append(required, handler)
		}
	}
	return required
}
