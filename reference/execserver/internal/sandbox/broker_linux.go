package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Landlock does not guard a file's mode, owner or times, and seccomp cannot see a path.
// So seccomp hands these calls to the server. It opens the file, checks where that open
// file is, and makes the change itself; the child never gets to swap the path.

// notification and response are the kernel's seccomp_notif and seccomp_notif_resp.
type notification struct {
	id        uint64
	thread, _ uint32
	call, _   uint32
	_         uint64
	args      [6]uint64
}

type response struct {
	id    uint64
	_     int64
	errno int32
	_     uint32
}

// absent stands for an argument that a call does not have.
const absent = -1

// brokered says which arguments of a call are what. The new values follow the target.
type brokered struct {
	fd, path, flags int
	noFollow        bool
	change          func(target int, values []uint64, memory *os.File) error
}

var brokeredCalls = map[string]brokered{
	"chmod":     {fd: absent, path: 0, flags: absent, change: changeMode},
	"fchmod":    {fd: 0, path: absent, flags: absent, change: changeMode},
	"fchmodat":  {fd: 0, path: 1, flags: absent, change: changeMode},
	"fchmodat2": {fd: 0, path: 1, flags: 3, change: changeMode},
	"chown":     {fd: absent, path: 0, flags: absent, change: changeOwner},
	"lchown":    {fd: absent, path: 0, flags: absent, noFollow: true, change: changeOwner},
	"fchown":    {fd: 0, path: absent, flags: absent, change: changeOwner},
	"fchownat":  {fd: 0, path: 1, flags: 4, change: changeOwner},
	"utimensat": {fd: 0, path: 1, flags: 3, change: changeTimes},
}

func ownPath(fd int) string { return fmt.Sprint("/proc/self/fd/", fd) }

func changeMode(target int, values []uint64, _ *os.File) error {
	return unix.Chmod(ownPath(target), uint32(values[0]))
}

func changeOwner(target int, values []uint64, _ *os.File) error {
	return unix.Fchownat(target, "", int(int32(values[0])), int(int32(values[1])), unix.AT_EMPTY_PATH)
}

func changeTimes(target int, values []uint64, memory *os.File) error {
	if values[0] == 0 {
		return unix.UtimesNanoAt(unix.AT_FDCWD, ownPath(target), nil, 0)
	}
	var times [2]unix.Timespec
	if _, err := memory.ReadAt(unsafe.Slice((*byte)(unsafe.Pointer(&times)), unsafe.Sizeof(times)), int64(values[0])); err != nil {
		return unix.EFAULT
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, ownPath(target), times[:], 0)
}

func ioctl[T any](fd int, request uintptr, argument *T) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(argument))); errno != 0 {
		return errno
	}
	return nil
}

// broker serves a filter's listener until the last process under it is gone.
func (p *Policy) broker(listener int) {
	defer unix.Close(listener) //nolint:errcheck // Nothing was written.
	calls := map[uint32]brokered{}
	for name, call := range brokeredCalls {
		if number, exists := callNumber(name); exists {
			calls[number] = call
		}
	}
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		var asked notification
		if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &asked) != nil {
			continue // The caller was interrupted.
		}
		answer := response{id: asked.id}
		if err := p.serveCall(listener, asked, calls[asked.call]); err != nil {
			errno, _ := errors.AsType[unix.Errno](err)
			answer.errno = -int32(max(errno, unix.EPERM))
		}
		_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &answer) // The caller may have died.
	}
}

func (p *Policy) serveCall(listener int, asked notification, call brokered) error {
	caller := fmt.Sprint("/proc/", asked.thread)
	memory, err := os.Open(caller + "/mem")
	if err != nil {
		return unix.EPERM
	}
	defer memory.Close()
	target, err := call.open(caller, memory, asked.args)
	if err != nil {
		return err
	}
	defer unix.Close(target) //nolint:errcheck // Nothing was written.
	// While the call is still pending, its thread's id has not gone to another process.
	if err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &asked.id); err != nil {
		return err
	}
	if path, err := os.Readlink(ownPath(target)); err != nil || !p.allows(path, writable) {
		return unix.EPERM
	}
	return call.change(target, asked.args[max(call.fd, call.path)+1:], memory)
}

// open finds the file that a call names, as the caller would have.
func (b brokered) open(caller string, memory *os.File, args [6]uint64) (int, error) {
	const located = unix.O_PATH | unix.O_CLOEXEC
	start, path, flags := caller+"/cwd", "", uint64(0)
	if b.flags != absent {
		flags = args[b.flags]
	}
	if b.path != absent && args[b.path] != 0 {
		buffer := make([]byte, unix.PathMax)
		n, _ := memory.ReadAt(buffer, int64(args[b.path])) // The mapping may end soon after the text.
		text, _, ended := bytes.Cut(buffer[:n], []byte{0})
		if !ended {
			return 0, unix.EFAULT
		}
		if path = string(text); path == "" && flags&unix.AT_EMPTY_PATH == 0 {
			return 0, unix.ENOENT
		}
	}
	if b.fd != absent && int32(args[b.fd]) != unix.AT_FDCWD && !strings.HasPrefix(path, "/") {
		start = fmt.Sprint(caller, "/fd/", int32(args[b.fd]))
	}
	// C libraries name an open file this way.
	if fd, isOpenFile := strings.CutPrefix(path, "/proc/self/fd/"); isOpenFile && !strings.Contains(fd, "/") {
		start, path = caller+"/fd/"+fd, ""
	}
	base, err := unix.Open(start, located, 0)
	if err != nil || path == "" {
		return base, err
	}
	defer unix.Close(base) //nolint:errcheck // Nothing was written.
	how := unix.OpenHow{Flags: located, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	if b.noFollow || flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		how.Flags |= unix.O_NOFOLLOW
	}
	return unix.Openat2(base, path, &how)
}
