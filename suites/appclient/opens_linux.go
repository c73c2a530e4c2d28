package appclient

import (
	"golang.org/x/sys/unix"

	"github.com/peerproof/peerproof/suites/internal/harness"
)

// watchOpens tells whether the file has been opened since, as exec does before it returns.
func watchOpens(c *harness.Case, path string) (opened func() bool) {
	events, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err == nil {
		c.Cleanup(func() { _ = unix.Close(events) })
		_, err = unix.InotifyAddWatch(events, path, unix.IN_OPEN)
	}
	if err != nil {
		c.Doubt("cannot watch whether the program is started: inotify: %v", err)
		return func() bool { return false }
	}
	return func() bool {
		size, _ := unix.Read(events, make([]byte, 4096))
		return size > 0
	}
}
