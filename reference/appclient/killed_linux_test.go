package appclient

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/selfexec"
)

const oldLogin, newLogin = `{"tokens":"old"}`, `{"tokens":"new"}`

func init() {
	selfexec.Register("owner", func(args []string) int {
		grace, err := time.ParseDuration(args[0])
		if err != nil || runSubscribed(nil, grace) != nil {
			return 1
		}
		return 0
	})
}

func runSubscribed(env []string, grace time.Duration) error {
	_, err := Run(context.Background(), Request{Env: env, Auth: Subscription, Model: "m", Prompt: "go", Grace: &grace, Drain: &grace})
	return err
}

// subscriber is a trial whose user is logged in.
type subscriber struct {
	*trial
	home string
}

func newSubscriber(t *testing.T, yaml string) subscriber {
	s := subscriber{newTrial(t, yaml), t.TempDir()}
	s.Env = append(s.Env, "PATH="+s.fake.Dir, "CODEX_HOME="+s.home)
	must(t, os.WriteFile(filepath.Join(s.home, loginFile), []byte(oldLogin), 0o600))
	return s
}

// startOwner plays the turn in a process and a group of its own.
func (s subscriber) startOwner(grace time.Duration) *exec.Cmd {
	argv := selfexec.Argv("owner", grace.String())
	owner := exec.Command(argv[0], argv[1:]...)
	owner.Env, owner.SysProcAttr = s.Env, &syscall.SysProcAttr{Setpgid: true}
	must(s.t, owner.Start())
	return owner
}

// login also checks that no other file is left.
func (s subscriber) login() string {
	private, _ := os.ReadDir(s.tmp)
	users, _ := os.ReadDir(s.home)
	if len(private) != 0 || len(users) != 1 {
		s.t.Errorf("TMPDIR has %v, and the user's home %v", private, users)
	}
	data, _ := os.ReadFile(filepath.Join(s.home, loginFile))
	return string(data)
}

func eventually(t *testing.T, what string, isTrue func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !isTrue(); <-time.After(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("this never came true:", what)
		}
	}
}

func TestAKilledClientSavesTheLoginAndLeavesNoFolder(t *testing.T) {
	t.Parallel()
	// The refresh comes after the client's death, so the folder must stay until the server is gone.
	s := newSubscriber(t, "turns: [[{gate: running}, {hang: on}]]\nstopping: [{sleep: 200ms}, {write-auth: "+newLogin+"}]")
	owner := s.startOwner(MaxGrace)
	_, err := s.fake.Await(t.Context(), script.AtGate, nil)
	must(t, errors.Join(err, syscall.Kill(-owner.Process.Pid, syscall.SIGKILL)))
	_ = owner.Wait()

	eventually(t, "the private folder is gone", func() bool {
		_, err := os.Stat(filepath.Dir(s.journal().Of(appserver.Started)[0].Cwd))
		return err != nil
	})
	if got := s.login(); got != newLogin {
		t.Errorf("the login is %s", got)
	}
}

// It is not parallel, so that the only janitor is its own.
func TestAHomeIsClearedThoughItsJanitorWasKilled(t *testing.T) {
	s := newSubscriber(t, "")
	home, err := newHome(&Request{Auth: Subscription, Env: s.Env})
	must(t, err)
	janitors := proc.Children(os.Getpid())
	if len(janitors) != 1 {
		t.Fatalf("our children are %v", janitors)
	}
	must(t, errors.Join(syscall.Kill(janitors[0], syscall.SIGKILL), os.WriteFile(home.login(), []byte(newLogin), 0o600), home.close()))
	if got := s.login(); got != newLogin {
		t.Errorf("the login is %s", got)
	}
}

func TestTheJanitorsFailureIsReported(t *testing.T) {
	t.Parallel()
	s := newSubscriber(t, "")
	home, err := newHome(&Request{Auth: Subscription, Env: s.Env})
	must(t, err)
	must(t, errors.Join(os.Remove(home.login()), os.Mkdir(home.login(), 0o700)))
	wantClass(t, home.close(), RuntimeCleanupFailed, "log in again")
	if got := s.login(); got != oldLogin {
		t.Errorf("the login is %s", got)
	}
}

func TestAMissingTemporaryFolder(t *testing.T) {
	t.Parallel()
	err := runSubscribed([]string{"TMPDIR=" + filepath.Join(t.TempDir(), "missing")}, 0)
	if wantClass(t, err, RuntimeUnavailable, "cannot make a private folder"); !strings.Contains(err.Error(), "missing") {
		t.Errorf("%v does not name the folder", err)
	}
}
