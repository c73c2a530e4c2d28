package clientfaults

import (
	"os"
	"os/exec"
	"strings"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/spec/adapterwire"
)

type lineHook = func(*shim, script.JSON) script.JSON

func method(name string) script.JSON { return script.JSONf(`{"method":%v}`, name) }

// rewriting lays a patch over each line that fits the pattern.
func rewriting(pattern, patch script.JSON) lineHook {
	return func(_ *shim, line script.JSON) script.JSON {
		if line.Fits(pattern) {
			return line.Merge(patch)
		}
		return line
	}
}

func dropping(pattern script.JSON) lineHook {
	return func(_ *shim, line script.JSON) script.JSON {
		if line.Fits(pattern) {
			return ""
		}
		return line
	}
}

func replacing(old, replacement string) lineHook {
	return func(_ *shim, line script.JSON) script.JSON {
		return script.JSON(strings.ReplaceAll(string(line), old, replacement))
	}
}

// deafAfter drops all that follows a line.
func deafAfter(last func(script.JSON) bool, keepsIt bool) lineHook {
	return func(s *shim, line script.JSON) script.JSON {
		if s.memory != "" {
			return ""
		}
		if last(line) {
			if s.memory = line; !keepsIt {
				return ""
			}
		}
		return line
	}
}

func isNotJSON(line script.JSON) bool {
	_, err := line.MarshalJSON()
	return err != nil
}

func hearing(hook lineHook) hooks { return hooks{fromServer: hook} }

func saying(hook lineHook) hooks { return hooks{toServer: hook} }

func launching(change func(*shim, *exec.Cmd)) hooks { return hooks{launch: change} }

func asking(change func(*adapterwire.Run)) hooks {
	return hooks{run: func(_ *relay, run *adapterwire.Run) { change(run) }}
}

func returning(change func(*relay, *adapterwire.Done)) hooks {
	return hooks{done: func(r *relay, done *adapterwire.Done) bool {
		change(r, done)
		return true
	}}
}

func failing(change func(*relay, *adapterwire.Error)) hooks {
	return returning(func(r *relay, done *adapterwire.Done) {
		if done.Error != nil {
			change(r, done.Error)
		}
	})
}

var (
	neverReturning = hooks{done: func(*relay, *adapterwire.Done) bool { return false }}
	hidingErrors   = returning(func(_ *relay, done *adapterwire.Done) { done.Error = nil })
	echoingKey     = failing(func(r *relay, failure *adapterwire.Error) { failure.Text += ": " + r.asked.Env["OPENAI_API_KEY"] })
	passingKey     = launching(func(s *shim, cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "OPENAI_API_KEY="+s.Env["OPENAI_API_KEY"]) })
)

// notWaiting returns as soon as the stop begins, and takes 10 s over SIGKILL.
func notWaiting(result func(*relay) adapterwire.Done) hooks {
	return hooks{lingers: true, done: neverReturning.done, run: func(r *relay, run *adapterwire.Run) {
		run.GraceMs = 10_000
		go func() {
			r.await(appserver.Signalled)
			r.mu.Lock()
			defer r.mu.Unlock()
			write(os.Stdout, result(r))
		}()
	}}
}
