package sandbox

import (
	"maps"
	"slices"
	"unsafe"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets in the kernel's seccomp_data. An argument's is that of its low half.
const (
	offsetNumber    = 0
	offsetArch      = 4
	offsetSecondArg = 24
)

// Landlock does not guard these, and the broker does not serve them. A policy that limits
// files makes them look unsupported everywhere, which tools are used to.
var unsupportedCalls = []string{
	"utime", "utimes", "futimesat", "setxattr", "lsetxattr", "fsetxattr", "setxattrat",
	"removexattr", "lremovexattr", "fremovexattr", "removexattrat", "file_setattr",
}

// These are too new for the library's tables, and have one number on every architecture.
var newerCalls = map[string]int{"fchmodat2": 452, "setxattrat": 463, "removexattrat": 466, "file_setattr": 469}

func callNumber(name string) (uint32, bool) {
	number, exists := newerCalls[name]
	if table, err := arch.GetInfo(""); err == nil && !exists {
		number, exists = table.SyscallNames[name]
	}
	return uint32(number), exists
}

// forCalls settles those of the calls that this architecture has.
func forCalls(outcome bpf.Instruction, names ...string) (program []bpf.Instruction) {
	for _, name := range names {
		if number, exists := callNumber(name); exists {
			program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: number, SkipFalse: 1}, outcome)
		}
	}
	return program
}

// The ioctl requests that set a file's attributes.
const (
	setFlags      = unix.FS_IOC_SETFLAGS
	setAttributes = 0x401c5820 // FS_IOC_FSSETXATTR
)

var (
	refuse      = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
	unsupported = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EOPNOTSUPP)}
	askBroker   = bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}
	permit      = bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
)

func refuseIf(test bpf.JumpTest, value uint32) []bpf.Instruction {
	return []bpf.Instruction{bpf.JumpIf{Cond: test, Val: value, SkipFalse: 1}, refuse}
}

// bySecondArg settles one call by tests of its second argument.
func bySecondArg(call uint32, tests ...[]bpf.Instruction) []bpf.Instruction {
	body := slices.Concat([]bpf.Instruction{bpf.LoadAbsolute{Off: offsetSecondArg, Size: 4}}, slices.Concat(tests...), []bpf.Instruction{permit})
	return append([]bpf.Instruction{bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: uint8(len(body))}}, body...)
}

// filter is the seccomp program for a process, with an outcome for the broker's calls.
func (p *Policy) filter(onMetadata bpf.Instruction) ([]bpf.RawInstruction, error) {
	table, err := arch.GetInfo("")
	if err != nil {
		return nil, err
	}
	// Calls of another ABI have other numbers, and io_uring does its work without calls.
	const x32Bit = 0x40000000
	program := slices.Concat(
		[]bpf.Instruction{bpf.LoadAbsolute{Off: offsetArch, Size: 4}}, refuseIf(bpf.JumpNotEqual, uint32(table.ID)),
		[]bpf.Instruction{bpf.LoadAbsolute{Off: offsetNumber, Size: 4}}, refuseIf(bpf.JumpBitsSet, x32Bit))
	// Without Landlock, nothing else keeps a process from acting through another.
	calls := []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_PTRACE, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD}
	if p.limitsFiles() {
		program = slices.Concat(program, forCalls(onMetadata, slices.Sorted(maps.Keys(brokeredCalls))...), forCalls(unsupported, unsupportedCalls...))
		program = append(program, bySecondArg(unix.SYS_IOCTL, refuseIf(bpf.JumpEqual, setFlags), refuseIf(bpf.JumpEqual, setAttributes))...)
	}
	if p.offline {
		calls = append(calls, unix.SYS_SOCKET)
		// A pair of datagram sockets could send to any address; a stream's is fixed.
		program = append(program, bySecondArg(unix.SYS_SOCKETPAIR, refuseIf(bpf.JumpBitsSet, unix.SOCK_DGRAM))...)
	}
	for _, call := range calls {
		program = append(program, refuseIf(bpf.JumpEqual, call)...)
	}
	return bpf.Assemble(append(program, permit))
}

// installFilter returns the listener, if the flags ask for one.
func installFilter(filter []bpf.RawInstruction, flags uintptr) (int, error) {
	// The two types of instruction have one layout.
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: (*unix.SockFilter)(unsafe.Pointer(&filter[0]))}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return int(listener), nil
}
