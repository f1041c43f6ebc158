package native

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// refusal says what the failure of a system call means, and what to do about it.
func refusal(call string, err error) error {
	errno, _ := errors.AsType[unix.Errno](err)
	var advice string
	switch seccomp := strings.HasPrefix(call, "seccomp"); {
	case errno == unix.EPERM || errno == unix.EACCES:
		advice = "a security policy, such as a container's, forbids it"
	case call == "seccomp" && errno == unix.EBUSY:
		advice = "Linux allows a process one seccomp listener, and this one has inherited it: " +
			"from a container runtime, or from WSL2 unless its networkingMode is NAT"
	case call == "seccomp" && errno == unix.EINVAL:
		advice = "there is no seccomp notification here, as in gVisor and before Linux 5.0: run on Linux 5.9 or later itself"
	case seccomp && (errno == unix.ENOSYS || errno == unix.ENOTTY):
		advice = "seccomp is not passed on to the kernel, as under qemu-user and Valgrind, or the kernel is built without it: run without the emulator"
	case errno == unix.ENOSYS:
		advice = "the kernel is older than Linux 5.9, or a sandbox or emulator hides the call"
	default:
		return fmt.Errorf("%s: %w", call, err)
	}
	return fmt.Errorf("%s: %w; %s", call, err, advice)
}
