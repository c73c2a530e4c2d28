//go:build unix

package httpserver

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// isReadable reports whether data, or the end of the stream, waits to be read.
func isReadable(conn net.Conn) (readable bool) {
	if raw, err := conn.(syscall.Conn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // It fails only for a closed connection.
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			readable = ready > 0 || err == unix.EINTR
		})
	}
	return readable
}
