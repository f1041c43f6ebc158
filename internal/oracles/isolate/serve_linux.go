package isolate

import (
	"os"

	"github.com/nopdiff/nopdiff/oracle"
)

// Serve is the child's side. It opens the oracle and answers until the parent is done.
func Serve(open func() (oracle.Oracle, error)) error {
	s, err := mapShared(memoryFD)
	if err != nil {
		return err
	}
	// This works even while the decoder hangs. PR_SET_PDEATHSIG would also
	// fire when merely the thread that started us ends.
	go func() {
		await(lifelineFD)
		os.Exit(0)
	}()

	o, err := open()
	if err != nil {
		s.setReply("", err)
		ring(replyFD)
		return err
	}
	info := o.Info()
	s.role = info.Role
	s.setReply(info.Name+"\n"+info.Version, nil)
	for ring(replyFD) && await(requestFD) {
		if s.describe {
			s.setReply(o.Describe(s.mode, s.inputs[0].Code()), nil)
		} else {
			s.setReply("", judge(o, s))
		}
	}
	return o.Close()
}

func judge(o oracle.Oracle, s *shared) error {
	for from := s.done.Load(); from < s.end; {
		to := min(from+s.step, s.end)
		if err := o.Judge(oracle.Batch{Mode: s.mode, Inputs: s.inputs[from:to]}, s.results[from:to]); err != nil {
			return err
		}
		s.done.Store(to)
		from = to
	}
	return nil
}
