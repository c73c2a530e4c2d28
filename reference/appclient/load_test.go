//go:build soak && linux

package appclient_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/internal/steady"
	"github.com/peerproof/peerproof/reference/appclient"
)

const (
	oldLogin, newLogin = `{"tokens":"old"}`, `{"tokens":"new"}`
	// The server refreshes the login, and has descendants that only SIGKILL ends.
	stubbornServer = `version: 1
turns:
  - - {spawn: in-group, ignore: [sigterm]}
    - {write-auth: ` + newLogin + `}
    - {spawn: escaped, ignore: [sigterm], session: true}
    - {say: done}
`
)

func init() {
	selfexec.Register("owner", func([]string) int {
		short := 30 * time.Millisecond
		request := appclient.Request{Auth: appclient.Subscription, Model: "m", Prompt: "go", Grace: &short, Drain: &short}
		if _, err := appclient.Run(context.Background(), request); err != nil {
			return 1
		}
		return 0
	})
}

// ownedRun plays one turn in a process of its own, and calls disturb while it runs.
func ownedRun(t *testing.T, disturb func(owner *os.Process, fake *appserver.Fake)) (login string) {
	bin, home := t.TempDir(), t.TempDir()
	script, err := appserver.Parse("script", []byte(stubbornServer))
	if err != nil {
		t.Fatal(err)
	}
	fake, err := appserver.InstallIn(bin, script)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = fake.Close() }()
	argv := selfexec.Argv("owner")
	owner := exec.Command(argv[0], argv[1:]...)
	owner.Env = []string{"PATH=" + bin + ":/usr/bin:/bin", "CODEX_HOME=" + home, "TMPDIR=" + t.TempDir()}
	if os.WriteFile(filepath.Join(home, "auth.json"), []byte(oldLogin), 0o600) != nil || owner.Start() != nil {
		t.Fatal("cannot start the owner")
	}
	disturb(owner.Process, fake)
	_ = owner.Wait()

	// Every orphan is ours now, so having no child means that none is left.
	for deadline := time.Now().Add(20 * time.Second); ; <-time.After(time.Millisecond) {
		if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); errors.Is(err, syscall.ECHILD) {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("orphans: %v", proc.Children(os.Getpid()))
		}
	}
	data, _ := os.ReadFile(filepath.Join(home, "auth.json"))
	return string(data)
}

func killServer(fake *appserver.Fake) {
	journal, _ := fake.Journal()
	if len(journal) > 0 && journal[0].Process != nil && (proc.ID{PID: journal[0].PID, Started: journal[0].Birth}).Alive() {
		_ = syscall.Kill(journal[0].PID, syscall.SIGKILL)
	}
}

func TestLoad200RunsKilledAtRandomMoments(t *testing.T) {
	if err := proc.AdoptOrphans(); err != nil {
		t.Fatal(err)
	}
	began := time.Now()
	if login := ownedRun(t, func(*os.Process, *appserver.Fake) {}); login != newLogin {
		t.Fatalf("an undisturbed run leaves the login %q", login)
	}
	whole, random, logins := time.Since(began), rand.New(rand.NewPCG(1, 2)), map[string]int{}
	steady.Across(t, func(t *testing.T) {
		for run := range 200 {
			moment := time.Duration(random.Float64() * float64(whole))
			logins[ownedRun(t, func(owner *os.Process, fake *appserver.Fake) {
				if <-time.After(moment); run%2 == 0 {
					_ = owner.Kill()
				} else {
					killServer(fake)
				}
			})]++
		}
	})
	if logins[oldLogin] == 0 || logins[newLogin] == 0 || len(logins) != 2 {
		t.Errorf("want both logins, whole, and no other: %v", logins)
	}
	t.Log(logins)
}
