package isolate

import (
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/nopdiff/nopdiff/oracle"
)

// Supported reports whether this system can isolate an oracle.
const Supported = true

// The files of a child.
const (
	lifelineFD = 0 // is never written, and ends when the parent does
	memoryFD   = 3
	turnFD     = 4
)

// capacity is the most inputs of one request. Pages that are not used cost nothing.
const capacity = 1 << 14

// shared is the memory that both processes map.
type shared struct {
	// The request: judge inputs[done:end], step at a time, or describe inputs[0].
	describe  bool
	mode      oracle.Mode
	end, step uint32

	// done rises after each step, so the parent knows where a child stopped.
	done atomic.Uint32

	// The reply's text: the oracle's name, a description or, if failed, an error.
	failed   bool
	role     oracle.Role
	textSize uint16
	text     [2000]byte

	_       [0]uint64 // aligns the inputs
	inputs  [capacity]oracle.Input
	results [capacity]oracle.Result
}

const sharedSize = unsafe.Sizeof(shared{})

func mapShared(fd int) (*shared, error) {
	memory, err := unix.MmapPtr(fd, 0, nil, sharedSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return (*shared)(memory), err
}

func (s *shared) unmap() error { return unix.MunmapPtr(unsafe.Pointer(s), sharedSize) }

func (s *shared) setReply(text string, err error) {
	s.failed = err != nil
	if s.failed {
		text = err.Error()
	}
	s.textSize = uint16(copy(s.text[:], text))
}

func (s *shared) replyText() string { return string(s.text[:min(int(s.textSize), len(s.text))]) }

// yield shows Go's scheduler that this goroutine is not stuck. Otherwise its
// monitor wakes thousands of times a second, which costs a tenth of the decoding.
func yield() { runtime.Gosched() }

// ring gives the other side its turn. It reports whether that side is still there.
func ring(fd int) bool { return transfer(unix.Write, fd) }

// await waits for the other side to ring. It reports whether it did, and did not end.
func await(fd int) bool { return transfer(unix.Read, fd) }

// ringsSoon waits as long as a batch usually takes, without telling Go's
// scheduler. The other side works in this goroutine's stead, and handing the
// processor over and back costs dozens of wake-ups.
func ringsSoon(fd int) bool {
	wanted, limit := unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}, unix.NsecToTimespec(int64(10*time.Millisecond))
	ready, _, _ := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&wanted)), 1, uintptr(unsafe.Pointer(&limit)), 0, 0, 0)
	return ready == 1
}

// Plain blocking calls wake no other thread, as those of os.File would.
func transfer(call func(int, []byte) (int, error), fd int) bool {
	var token [1]byte
	for {
		if n, err := call(fd, token[:]); err != unix.EINTR { //nolint:errorlint // a bare errno
			return n == 1
		}
	}
}
