package appserver

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/atomicfile"
	"github.com/peerproof/peerproof/internal/datafile"
	"github.com/peerproof/peerproof/internal/selfexec"
)

// InstallFile makes dir/codex, which plays the script at path, or none for "". It needs
// nothing outside dir afterwards. An earlier fake there is replaced, journal and all.
func InstallFile(dir, path string) (*Fake, error) {
	source := fmt.Appendf(nil, "version: %d\n", script.Version)
	if path != "" {
		var err error
		if source, err = datafile.Read(path); err != nil {
			return nil, err
		}
	}
	return install(dir, path, source, copyExecutable)
}

// InstallIn is [Install] without a test. The fake may need this executable to stay where
// it is. The caller must Close it.
func InstallIn(dir string, s Script) (*Fake, error) {
	source, err := engine.Format(&s)
	if err != nil {
		return nil, err
	}
	return install(dir, "script", source, referToExecutable)
}

// Attach finds a fake that is already installed.
func Attach(dir string) (*Fake, error) {
	if !isInstalled(dir) {
		return nil, fmt.Errorf("%s holds no fake; `peerproof fake install` makes one", dir)
	}
	s, err := loadInstalled(dir)
	if err != nil {
		return nil, err
	}
	return installed(dir, s)
}

func installed(dir string, s Script) (*Fake, error) {
	dir, err := filepath.Abs(dir)
	return &Fake{Dir: dir, Path: filepath.Join(dir, programName()), script: s, store: &folderStore{dir: dir}}, err
}

func isInstalled(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, scriptFile))
	return err == nil
}

// install links this executable into dir. Across file systems it uses the fallback.
func install(dir, name string, source []byte, fallback func(path string) error) (*Fake, error) {
	s, err := Parse(name, source)
	if err != nil {
		return nil, err
	}
	fake, err := installed(dir, s)
	if err != nil {
		return nil, err
	}
	if err := makeRoom(fake.Dir); err != nil {
		return nil, err
	}
	if err := atomicfile.Write(filepath.Join(fake.Dir, scriptFile), source, 0o600); err != nil {
		return nil, err
	}
	for _, folder := range []string{gatesFolder, launchesFolder} {
		if err := os.Mkdir(filepath.Join(fake.Dir, folder), 0o700); err != nil {
			return nil, err
		}
	}
	executable, err := filepath.EvalSymlinks(selfexec.Executable())
	if err == nil && os.Link(executable, fake.Path) != nil {
		err = fallback(fake.Path)
	}
	return fake, err
}

// makeRoom removes only what an earlier install made. A real codex is never replaced.
func makeRoom(dir string) error {
	ours := isInstalled(dir)
	for _, name := range []string{programName(), journalFile, gatesFolder, launchesFolder} {
		path := filepath.Join(dir, name)
		switch _, err := os.Lstat(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case !ours:
			return fmt.Errorf("%s is there already and is not a fake's; choose another folder", path)
		default:
			if err := os.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	return os.MkdirAll(dir, 0o700)
}

func copyExecutable(path string) error {
	data, err := os.ReadFile(selfexec.Executable())
	if err != nil {
		return err
	}
	return writeProgram(path, data)
}

// referToExecutable saves a copy of many megabytes. The kernel reads the line, so no
// shell adds to the environment.
func referToExecutable(path string) error {
	const longestLine = 127
	argv := selfexec.Argv(serverHelper)
	line := "#!" + strings.Join(argv, " ") + "\n"
	if runtime.GOOS == "windows" || len(line) > longestLine || strings.ContainsAny(argv[0], " \t\n") {
		return copyExecutable(path)
	}
	return writeProgram(path, []byte(line))
}

// writeProgram keeps forks out: a child that inherited the open file would make it "busy".
func writeProgram(path string, data []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return atomicfile.Write(path, data, 0o755)
}
