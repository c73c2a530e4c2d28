//go:build !linux

package sandbox

import (
	"errors"
	"os"
)

// Available says why no sandbox can be enforced here.
func Available() error { return errors.New("it has one only on Linux") }

// Do is never reached, since no policy compiles.
func (*Policy) Do(func() error) error { return Available() }

// StartProcess is never reached, since no policy compiles.
func (*Policy) StartProcess(string, []string, *os.ProcAttr) (*os.Process, error) {
	return nil, Available()
}
