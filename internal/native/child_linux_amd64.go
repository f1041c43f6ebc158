package native

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A child is the confined process of child.asm. When it has no job it waits in
// a system call that seccomp hands to us and the kernel never runs.
type child struct {
	*memory
	process  *os.Process
	exited   chan struct{} // closed once state is set
	state    *os.ProcessState
	listener int
	waiting  uint64        // the ID of the call in which the child waits
	patience time.Duration // after this much silence the child counts as hung
}

func startChild() (_ *child, err error) {
	c := &child{listener: -1, patience: 10 * time.Second}
	defer func() {
		if err != nil {
			c.close()
		}
	}()

	image, err := memoryFile()
	if err != nil {
		return nil, err
	}
	defer image.Close()
	if _, err := image.Write(childImage); err != nil {
		return nil, err
	}
	shared, err := memoryFile()
	if err != nil {
		return nil, err
	}
	defer shared.Close()
	if err := shared.Truncate(codeSize + dataSize); err != nil {
		return nil, err
	}
	mapping, err := unix.MmapPtr(int(shared.Fd()), 0, nil, codeSize+dataSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	c.memory = (*memory)(mapping)

	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	defer unix.Close(sockets[0])
	theirs := os.NewFile(uintptr(sockets[1]), "socket")
	err = c.spawn(shared, theirs, image)
	theirs.Close()
	if err != nil {
		return nil, refusal("starting a child from memory", err)
	}
	if err := c.receiveListener(sockets[0]); err != nil {
		return nil, err
	}
	// Linux 6.6 can switch straight between the two processes. Before it, waking is only slower.
	_ = unix.IoctlSetInt(c.listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	if err := c.await(); err != nil {
		return nil, err
	}
	return c, nil
}

func memoryFile() (*os.File, error) {
	const name = "nopdiff-cpu"
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC|unix.MFD_EXEC)
	if errors.Is(err, unix.EINVAL) { // MFD_EXEC came with Linux 6.3
		fd, err = unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	}
	if err != nil {
		return nil, refusal("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), name), nil
}

// spawn starts the process from a thread of its own, because the kernel sends
// the parent-death signal when the starting thread ends.
func (c *child) spawn(shared, socket, image *os.File) error {
	started := make(chan error)
	c.exited = make(chan struct{})
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(c.exited)
		var err error
		c.process, err = os.StartProcess("/proc/self/fd/2", []string{"nopdiff-cpu"}, &os.ProcAttr{
			Dir:   "/",
			Env:   []string{},
			Files: []*os.File{shared, socket, image},
			// Its own session keeps Ctrl-C from it, so that we can finish a batch.
			Sys: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setsid: true},
		})
		started <- err
		if err == nil {
			c.state, _ = c.process.Wait()
		}
	}()
	return <-started
}

func (c *child) receiveListener(socket int) error {
	if err := c.poll(socket); err != nil {
		return err
	}
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("recvmsg", err)
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) == 0 {
		return c.causeOfDeath()
	}
	files, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return err
	}
	c.listener = files[0]
	return nil
}

// run has the child do jobs[first:end], and returns the index of the first job
// that did not end where it had to, or else end.
func (c *child) run(first, end int) (int, error) {
	c.nextJob, c.endJob = jobsAt+uint32(first)*jobSize, jobsAt+uint32(end)*jobSize
	// A child that is stopped and continued withdraws its call and makes it again.
	for c.nextJob < c.endJob {
		reply := struct{ id, value, errorAndFlags uint64 }{id: c.waiting}
		if err := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply)); err != nil && !errors.Is(err, unix.ENOENT) {
			return 0, err
		}
		if err := c.await(); err != nil {
			return 0, err
		}
	}
	return int((c.nextJob - jobsAt) / jobSize), nil
}

// await returns when the child rings.
func (c *child) await() error {
	for {
		if err := c.poll(c.listener); err != nil {
			return err
		}
		var call struct {
			id uint64
			_  [72]byte
		}
		err := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call))
		if !errors.Is(err, unix.ENOENT) {
			c.waiting = call.id
			return err
		}
	}
}

// poll waits until the child has made a file readable.
func (c *child) poll(fd int) error {
	files := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	timeout := unix.NsecToTimespec(int64(c.patience)) // the kernel counts it down across interruptions
	for {
		ready, err := unix.Ppoll(files, &timeout, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return os.NewSyscallError("ppoll", err)
		case ready == 0:
			return fmt.Errorf("the child was silent for %v", c.patience)
		case files[0].Revents&unix.POLLIN == 0:
			return c.causeOfDeath()
		default:
			return nil
		}
	}
}

func (c *child) ioctl(request uintptr, arg unsafe.Pointer) error {
	for {
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(c.listener), request, uintptr(arg)); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return refusal("seccomp ioctl", errno)
		}
	}
}

var setupCalls = map[uint32]string{
	unix.SYS_MMAP: "mmap", unix.SYS_SETRLIMIT: "setrlimit", unix.SYS_SIGALTSTACK: "sigaltstack",
	unix.SYS_RT_SIGPROCMASK: "rt_sigprocmask", unix.SYS_RT_SIGACTION: "rt_sigaction", unix.SYS_PRCTL: "prctl",
	unix.SYS_SECCOMP: "seccomp", unix.SYS_SENDMSG: "sendmsg", unix.SYS_CLOSE_RANGE: "close_range",
}

func (c *child) causeOfDeath() error {
	c.kill()
	if c.errno != 0 {
		return fmt.Errorf("the child cannot confine itself: %w", refusal(setupCalls[c.failedCall], unix.Errno(c.errno)))
	}
	return fmt.Errorf("the child died: %v", c.state)
}

func (c *child) kill() {
	_ = c.process.Kill() // fails only if it is dead already
	<-c.exited
}

func (c *child) close() {
	if c.process != nil {
		c.kill()
	}
	if c.listener >= 0 {
		unix.Close(c.listener)
	}
	if c.memory != nil {
		_ = unix.MunmapPtr(unsafe.Pointer(c.memory), codeSize+dataSize)
	}
}
