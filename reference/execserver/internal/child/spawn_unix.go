//go:build unix

package child

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

func spawn(command Command) (*Child, *Failure) {
	argv := slices.Clone(command.Argv)
	if command.Arg0 != nil {
		argv[0] = *command.Arg0
	}
	var env []string
	for name, value := range command.Env {
		if name == "" || strings.Contains(name, "=") {
			return nil, failf("a variable's name is empty or holds `=`")
		}
		env = append(env, name+"="+value)
	}
	slices.Sort(env)
	if slices.ContainsFunc(slices.Concat(argv, command.Argv[:1], env), func(s string) bool { return strings.ContainsRune(s, 0) }) {
		return nil, failf("nul byte found in provided data")
	}
	path, failure := findProgram(command)
	if failure != nil {
		return nil, failure
	}

	child := &Child{}
	streams, err := child.openStreams(command)
	defer closeAll(streams)
	if err == nil {
		attributes := &syscall.SysProcAttr{Setsid: true, Setctty: command.TTY}
		dieWithParent(attributes)
		start := command.Start
		if start == nil {
			start = os.StartProcess
		}
		// Never a nil Env, which would mean ours.
		child.process, err = start(path, argv, &os.ProcAttr{Dir: command.Dir, Env: append([]string{}, env...), Files: streams, Sys: attributes})
	}
	if err != nil {
		child.Close()
		return nil, failureOf(err)
	}
	child.pid = child.process.Pid
	return child, nil
}

// findProgram searches the child's PATH, not ours.
func findProgram(command Command) (string, *Failure) {
	name := command.Argv[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	path, isSet := command.Env["PATH"]
	if !isSet && command.TTY {
		return "", failf("Unable to resolve the PATH")
	}
	if !isSet {
		path = defaultPath
	}
	cause := syscall.ENOENT
	for dir := range strings.SplitSeq(path, ":") {
		candidate := filepath.Join(dir, name)
		if !filepath.IsAbs(dir) {
			candidate = filepath.Join(command.Dir, candidate)
		}
		if info, err := os.Stat(candidate); err != nil || info.IsDir() {
			continue
		}
		if unix.Access(candidate, unix.X_OK) == nil {
			return candidate, nil
		}
		cause = syscall.EACCES
	}
	if command.TTY {
		return "", failf("Unable to find executable %s in PTY PATH", name)
	}
	return "", failureOf(cause)
}

func signalGroup(group int, signal syscall.Signal) error { return syscall.Kill(-group, signal) }

// readNow reads what is there without waiting, even past the file's deadline.
func readNow(file *os.File, buffer []byte) (n int) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) })
	}
	return n
}
