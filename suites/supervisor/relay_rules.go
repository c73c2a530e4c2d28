package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/internal/launchenv"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/supervisor/internal/puppet"
)

// noise is bytes of every value, which no decoding or line handling leaves alone.
func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // It never fails.
	return string(data)
}

// beNoise shows where two streams part, since their text would mean nothing.
func beNoise(want string) OmegaMatcher {
	return harness.Matcher(func(got string) (bool, string, string) {
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		actual := fmt.Sprintf("%d bytes, of which the first %d are right", len(got), same)
		if same < len(got) {
			actual += fmt.Sprintf("; then comes %+.24q instead of %+.24q", got[same:], want[same:])
		}
		return got == want, fmt.Sprintf("the %d bytes that were written", len(want)), actual
	})
}

var _ = rule("supervisor/protocol/relays-streams-and-exit", func(ctx context.Context, t stage) {
	// Several times what a pipe holds, so that some is still on its way at the exit.
	input, output := noise(1, 300_000), noise(2, 300_000)
	for _, code := range []int{23, 0} {
		r := t.SuperviseWith(ctx, setup{})
		r.Feed(input)
		read, err := r.Server.try(ctx, t.Wait.Reply, puppet.Order{Action: puppet.Read, Size: len(input)})
		if err != nil {
			t.Broken(harness.Mismatch(fmt.Sprintf("the server can read the %d bytes that were written to stdin", len(input)), err.Error()))
		}
		Expect(string(read.Data)).To(beNoise(input), "stdin")

		r.Server.End(proc.Exit{Code: code}, output)
		Expect(r.Stdout(t.Wait.Reply+t.LongestStop(), 2*len(output))).To(beNoise(output), "stdout")
		Expect(r.Stderr(ctx)).To(beNoise(output), "stderr")
		r.ExpectStatus(ctx, proc.Exit{Code: code}, "the server's exit")
	}
})

var _ = rule("supervisor/protocol/nothing-is-held-back", func(ctx context.Context, t stage) {
	r := t.SuperviseWith(ctx, setup{})
	for _, part := range []string{"a whole line\n", "half a line"} {
		r.Feed(part)
		if _, err := r.Server.try(ctx, t.Wait.Reply, puppet.Order{Action: puppet.Read, Size: len(part)}); err != nil {
			t.Broken(harness.Mismatch(fmt.Sprintf("the server can read %q from stdin", part), err.Error()))
		}
		r.Server.Do(ctx, puppet.Order{Action: puppet.Write, Data: []byte(part)})
		Expect(r.Stdout(t.Wait.Reply, len(part))).To(harness.Be(part), "stdout, while the server waits")
	}
})

var _ = rule("supervisor/protocol/arguments-pass-unchanged", func(ctx context.Context, t stage) {
	args := []string{"app-server", "-c", `tools={a="b c"}`, "", "--", "--help", "$HOME", "it's", "two\nlines", "é"}

	Expect(t.SuperviseWith(ctx, setup{args: args}).Server.Hello.Args).To(harness.Be(args), "the server's arguments")
})

// setByShells are variables that a supervisor written in shell cannot help changing.
var setByShells = []string{"PWD", "OLDPWD", "SHLVL", "_"}

func variables(env []string) map[string]string {
	byName := map[string]string{}
	for _, variable := range env {
		if name, value, _ := strings.Cut(variable, "="); !slices.Contains(setByShells, name) {
			byName[name] = value
		}
	}
	return byName
}

var _ = rule("supervisor/protocol/environment-and-directory-are-kept", func(ctx context.Context, t stage) {
	r := t.SuperviseWith(ctx, setup{env: map[string]string{"PLANTED": "a b=c\né"}})

	given, got := variables(r.Command.Env), variables(r.Server.Hello.Env)
	for _, name := range []string{"PLANTED", "CODEX_HOME", "HOME", "TMPDIR"} {
		Expect(got[name]).To(harness.Be(given[name]), "the server's variable "+name)
	}
	dir, err := filepath.Abs(cmp.Or(r.Command.Dir, "."))
	t.Must(err)
	dir, err = filepath.EvalSymlinks(dir)
	t.Must(err)
	Expect(r.Server.Hello.Dir).To(harness.Be(dir), "the server's working directory")
})

// ofTheRuntime matches variables that steer a language or the loader, and not one program.
var ofTheRuntime = text.Pattern(`^(PATH|LANG|TZ|GO(DEBUG|GC|MAXPROCS|MEMLIMIT|RACE|TRACEBACK|COVERDIR)|PYTHON[A-Z]+|(LC|LD|DYLD|NODE|RUST|JAVA)_.*)$`)

// isSetting reports whether the target's env has the variable for the supervisor's own use.
// Our server needs none, so that is each but the common ones.
func (t stage) isSetting(name string) bool {
	_, common := launchenv.Variables(false)[name]
	value := t.Program.Env[name]
	return value != nil && (hasOwnerPID(*value) || !common && !ofTheRuntime().MatchString(name))
}

var _ = rule("supervisor/privacy/adds-nothing-to-the-environment", func(ctx context.Context, t stage) {
	r := t.SuperviseWith(ctx, setup{})

	given := variables(r.Command.Env)
	var added []string
	var hint string
	for name := range variables(r.Server.Hello.Env) {
		if _, passedOn := given[name]; !passedOn || t.isSetting(name) {
			added = append(added, name)
		}
		if t.isSetting(name) {
			hint = "\n" + text.Field("hint", "the target's env holds the supervisor's own settings; name other variables under inherit-env")
		}
	}
	if slices.Sort(added); added != nil {
		t.Broken(harness.Mismatch("none of the supervisor's own variables in the server's environment", "it has "+strings.Join(added, ", ")) + hint)
	}
})

// expectSpawnFailure keeps stdin open, so that only the failure can end the supervisor.
func (t stage) expectSpawnFailure(ctx context.Context, program, cause string, statuses ...int) {
	r := t.Launch(ctx, setup{}, program, "app-server")
	// Enough for a runtime to start, and less than the usual longest stop.
	exit := r.ExpectExit(ctx, 4*t.Wait.Courtesy, "the spawn has failed").Exit
	if exit.Signal != 0 || !slices.Contains(statuses, exit.Code) {
		t.Broken(harness.Mismatch("the status "+strings.Trim(strings.ReplaceAll(fmt.Sprint(statuses), " ", " or "), "[]"), "it "+exit.String()))
	}
	if stderr := r.Stderr(ctx); !regexp.MustCompile("(?i)" + cause).MatchString(stderr) {
		t.Broken(harness.Mismatch("one of these on stderr: "+strings.ReplaceAll(cause, "|", ", "), harness.Show(stderr)))
	}
}

var _ = rule("supervisor/protocol/missing-program-exits-127", func(ctx context.Context, t stage) {
	t.expectSpawnFailure(ctx, filepath.Join(t.Folder("bin"), "codex"), "ENOENT|no such file|not found|not exist|cannot find", 127)
})

var _ = rule("supervisor/protocol/unrunnable-program-is-reported", func(ctx context.Context, t stage) {
	program := filepath.Join(t.Folder("bin"), "codex")
	t.Must(os.WriteFile(program, []byte("#!/bin/sh\n"), 0o600))

	t.expectSpawnFailure(ctx, program, "EACCES|permission|not executable|cannot execute", 126, 127)
})

var _ = rule("supervisor/protocol/server-signal-is-repeated", func(ctx context.Context, t stage) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		r := t.Supervise(ctx)
		r.Server.End(proc.Exit{Signal: signal}, "")

		r.ExpectStatus(ctx, proc.Exit{Signal: signal}, "the server's death by a signal")
	}
})

var _ = rule("supervisor/protocol/stop-signal-is-repeated", func(ctx context.Context, t stage) {
	r := t.Supervise(ctx)
	r.Server.ExitOn(ctx, puppet.GotTerm, 0, 0)
	r.Send(syscall.SIGTERM)

	r.ExpectStatus(ctx, proc.Exit{Signal: syscall.SIGTERM}, "SIGTERM")
})

var _ = rule("supervisor/protocol/forced-stop-exits-137", func(ctx context.Context, t stage) {
	r := t.Supervise(ctx)
	r.Server.ExitOn(ctx, puppet.GotTerm, 0, 0)
	r.CloseStdin()

	r.ExpectStatus(ctx, proc.Exit{Code: 137}, "an end of stdin that the server ignores")
}, waitsOutDrain)
