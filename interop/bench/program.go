//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// program is started directly, so that no helper's start is counted.
type program struct {
	*exec.Cmd
	stdin   io.WriteCloser
	stdout  io.ReadCloser
	root    string
	started time.Time
}

func start(argv ...string) (_ *program, err error) {
	p := &program{Cmd: exec.Command(argv[0], argv[1:]...)}
	if p.root, err = os.MkdirTemp("", "peerproof-bench-"); err != nil {
		return nil, err
	}
	home, temp := filepath.Join(p.root, "home"), filepath.Join(p.root, "tmp")
	p.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + home, "CODEX_HOME=" + home, "TMPDIR=" + temp}
	var errIn, errOut error
	p.stdin, errIn = p.StdinPipe()
	p.stdout, errOut = p.StdoutPipe()
	if err = errors.Join(errIn, errOut, os.Mkdir(home, 0o700), os.Mkdir(temp, 0o700)); err == nil {
		err = os.WriteFile(filepath.Join(home, "config.toml"), []byte("analytics = { enabled = false }\n"), 0o600)
	}
	if p.started = time.Now(); err == nil {
		err = p.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(p.root))
	}
	return p, nil
}

func (p *program) stop() {
	_ = p.stdin.Close()
	_ = p.Wait()
	_ = os.RemoveAll(p.root)
}

func (p *program) peakMegabytes() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(peak, &kibibytes)
	return kibibytes * 1024 / 1e6, err
}

func millisecondsSince(start time.Time) float64 { return time.Since(start).Seconds() * 1000 }
