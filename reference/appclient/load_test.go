//go:build soak && linux

package appclient

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/steady"
)

const (
	shortGrace = 30 * time.Millisecond
	// The server refreshes the login, and has descendants that only SIGKILL ends.
	stubbornServer = `ignore: [stdin-end]
turns:
  - - {spawn: in-group, ignore: [sigterm]}
    - {write-auth: ` + newLogin + `}
    - {spawn: escaped, ignore: [sigterm], session: true}
    - {say: done}
`
)

// killOwner and killServer play a turn, and report whether SIGKILL cut it short.
func (s subscriber) killOwner(moment time.Duration) bool {
	owner := s.startOwner(shortGrace)
	defer time.AfterFunc(moment, func() { _ = owner.Process.Kill() }).Stop()
	if owner.Wait() != nil && owner.ProcessState.Exited() {
		s.t.Error("the turn failed by itself")
	}
	return !owner.ProcessState.Exited()
}

// The client runs in this process, so that what it leaks is counted.
func (s subscriber) killServer(moment time.Duration) bool {
	finished := make(chan error, 1)
	go func() { finished <- runSubscribed(s.Env, shortGrace) }()
	<-time.After(moment)
	for _, server := range s.journal().Of(appserver.Started) {
		if server.Alive() {
			_ = syscall.Kill(server.PID, syscall.SIGKILL)
		}
	}
	err := <-finished
	if err != nil {
		wantClass(s.t, err, EarlyExit, "")
	}
	return err != nil
}

func TestLoad200RunsKilledAtRandomMoments(t *testing.T) {
	must(t, proc.AdoptOrphans())
	began := time.Now()
	must(t, runSubscribed(newSubscriber(t, stubbornServer).Env, shortGrace))
	whole, random, outcomes := time.Since(began), rand.New(rand.NewPCG(1, 2)), map[string]int{}

	steady.Across(t, func(t *testing.T) {
		for run := range 200 {
			t.Run(fmt.Sprint(run), func(t *testing.T) {
				s := newSubscriber(t, stubbornServer)
				victim, kill := "owner", s.killOwner
				if run%2 == 1 {
					victim, kill = "server", s.killServer
				}
				cut := kill(time.Duration(random.Float64() * float64(whole)))

				// Every orphan is ours, so having no child means that none is left.
				eventually(t, "no orphan is left", func() bool {
					_, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
					return errors.Is(err, syscall.ECHILD)
				})
				// The second descendant is started after the refresh.
				login, refreshed := s.login(), len(s.journal().Of(appserver.Spawned)) == 2
				if login != newLogin && (refreshed || login != oldLogin) {
					t.Errorf("the login is %q; refreshed: %v", login, refreshed)
				}
				if cut {
					outcomes[victim+" "+login]++
				}
			})
		}
	})
	if t.Log(outcomes); len(outcomes) != 4 {
		t.Error("each victim should have been killed both before and after the refresh")
	}
}

func TestLimitOfALine(t *testing.T) {
	const opening, closing = `{"method":"padding","params":"`, `"}`
	for size, want := range map[int]string{maxLineBytes: "", maxLineBytes + 1: "a line of more than 140072288 bytes"} {
		line := opening + strings.Repeat("x", size-len(opening+closing)) + closing + "\n"
		s := session{request: &Request{}, link: newLink(t.Context(), io.Discard, strings.NewReader(line))}
		err := s.serveUntil(t.Context(), func() bool { return s.outputEnded })
		if want == "" {
			must(t, err)
		} else {
			wantClass(t, err, OutputInvalid, want)
		}
	}
}

func TestLimitOfAStreamedMessage(t *testing.T) {
	var streamed turn
	must(t, streamed.appendText(deltaEvent{Delta: strings.Repeat("x", maxLineBytes)}))
	wantClass(t, streamed.appendText(deltaEvent{Delta: "x"}), OutputInvalid, "a message of more than 140072288 bytes")
}
