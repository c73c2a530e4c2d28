package proc

import (
	"errors"
	"os/exec"
)

// Find knows no process on Windows.
func Find(int) (Info, bool) { return Info{}, false }

// Children knows no process on Windows.
func Children(int) []int { return nil }

// AdoptOrphans does nothing on Windows.
func AdoptOrphans() error { return nil }

func detach(*exec.Cmd) error {
	return errors.New("launching programs is not supported on Windows")
}
