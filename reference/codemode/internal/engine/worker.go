package engine

import (
	"context"
	"encoding/gob"
	"fmt"
	"os"

	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/reference/codemode/internal/queue"
)

const workerHelper = "code-mode-worker"

func init() {
	selfexec.Register(workerHelper, func([]string) int {
		// During init this goroutine is tied to its thread, which slows every wake-up.
		failure := make(chan error)
		go func() { failure <- serve() }()
		fmt.Fprintln(os.Stderr, workerHelper+":", <-failure)
		return 1
	})
}

// link is a worker's end of its pipes.
type link struct {
	encoder *gob.Encoder
	inbox   queue.Queue[Message]
	loaded  chan string
}

// serve runs jobs until the host goes away.
func serve() error {
	confine()
	host := &link{encoder: gob.NewEncoder(os.Stdout), loaded: make(chan string, 1)}
	go host.read()
	var prelude []byte
	for {
		// The engine is made ahead of the job, while nobody is waiting for it.
		script, err := newScript(host, &prelude)
		if err != nil {
			return err
		}
		host.send(Message{Kind: ready})
		script.run(host.nextJob())
		if err := script.close(); err != nil {
			return err
		}
	}
}

// read never stops for the script, so it sees the host's end even while that spins.
func (l *link) read() {
	for decoder := gob.NewDecoder(os.Stdin); ; {
		var message Message
		if decoder.Decode(&message) != nil {
			os.Exit(0)
		}
		if message.Kind == Loaded {
			l.loaded <- message.Text
		} else {
			l.inbox.Put(message, 0)
		}
	}
}

func (l *link) send(message Message) {
	if l.encoder.Encode(message) != nil || message.Spent {
		os.Exit(0)
	}
}

// nextJob skips answers that came too late for the previous one.
func (l *link) nextJob() *Job {
	for {
		for _, message := range l.inbox.Take(context.Background()) {
			if message.Kind == start {
				return message.Job
			}
		}
	}
}
