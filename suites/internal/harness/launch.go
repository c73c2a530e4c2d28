package harness

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/internal/launchenv"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/text"
)

// Launch says how one case wants the program started.
type Launch struct {
	// Purposes name the target's argument lists to append, in order.
	Purposes []string
	// Args are appended after those.
	Args []string
	// Env is laid over everything else.
	Env map[string]string
	// Placeholders are the values of the role's own.
	Placeholders map[string]string
	// LogsOnly turns the trace and metric exporters off.
	LogsOnly bool
}

// Launch starts the program with a small environment and private folders. It and
// all that it starts are killed after the verdict.
func (c *Case) Launch(launch Launch) *Process { return c.Start(c.Command(launch)) }

// Command prepares a launch, for a case that must start it in its own way.
func (c *Case) Command(launch Launch) proc.Command {
	if c.Attached() {
		c.NotApplicable(needsLaunch)
	}
	// Siblings, because Codex will not use a CODEX_HOME that is below its TMPDIR.
	values := map[string]string{
		launchenv.Home: c.Folder("home"), launchenv.CodexHome: c.Folder("codex-home"),
		launchenv.Tmp: c.Folder("tmp"), launchenv.Collector: c.Collector.URL(),
	}
	maps.Copy(values, launch.Placeholders)
	var pairs []string
	for name, value := range values {
		// A $ before the brace makes it the shell's.
		pairs = append(pairs, "${"+name+"}", "${"+name+"}", "{"+name+"}", value)
	}
	expand := strings.NewReplacer(pairs...).Replace

	config := launchenv.Config(launch.LogsOnly)
	if c.Program.Config != nil {
		config = *c.Program.Config
	}
	c.Must(os.WriteFile(filepath.Join(values[launchenv.CodexHome], "config.toml"), []byte(expand(config)), 0o600))

	argv := slices.Clone(c.Program.Command)
	for _, purpose := range launch.Purposes {
		argv = append(argv, c.ArgsFor(purpose)...)
	}
	for i := range argv {
		argv[i] = expand(argv[i])
	}
	return proc.Command{Argv: append(argv, launch.Args...), Env: c.environment(launch, expand), Dir: c.Program.Dir}
}

// Start starts any command as a part of the case.
func (c *Case) Start(command proc.Command) *Process {
	command.Scratch = c.dir
	tree, err := proc.Start(command)
	if err != nil {
		c.Abort("the target could not be started: %v", err)
	}
	c.Transcript.Eventf("", "started %s", text.Command(command.Argv...))
	process := watch(c, tree)
	c.processes = append(c.processes, process)
	return process
}

func (c *Case) environment(launch Launch, expand func(string) string) []string {
	env := launchenv.Variables(launch.LogsOnly)
	for name, value := range env {
		env[name] = expand(value)
	}
	for _, name := range append([]string{"PATH"}, c.Program.InheritEnv...) {
		if value, set := os.LookupEnv(name); set {
			env[name] = value
		}
	}
	for name, value := range c.Program.Env {
		if delete(env, name); value != nil {
			env[name] = expand(*value)
		}
	}
	maps.Copy(env, launch.Env)

	var environ []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		environ = append(environ, name+"="+env[name])
	}
	return environ
}
