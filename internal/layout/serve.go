package layout

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
)

const bufferSize = 64 << 10

// Serve replies to each request line of in until it ends. An unknown operation
// gets "skip" and a malformed request "error TEXT", without a call of answer.
// Answer may reuse the memory of its reply.
func Serve(in io.Reader, out io.Writer, answer func(Request) Reply) error {
	w := bufio.NewWriterSize(out, bufferSize)
	lines := bufio.NewScanner(flushFirst{in, w})
	lines.Buffer(make([]byte, bufferSize), MaxLine)
	var buf []byte
	number := 1
	for ; lines.Scan(); number++ {
		id, text := cutField(Trim(lines.Text()))
		if id == "" {
			continue
		}
		buf = append(append(buf[:0], id...), ' ')
		buf = append(AppendReply(buf, replyTo(text, answer)), '\n')
		if _, err := w.Write(buf); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than %d bytes", number, MaxLine)
	}
	return cmp.Or(w.Flush(), lines.Err())
}

func replyTo(text string, answer func(Request) Reply) Reply {
	if text == "" {
		return Reply{Status: Error, Text: "no operation follows the ID"}
	}
	request, err := ParseRequest(text)
	switch {
	case err == nil:
		return answer(request)
	case errors.Is(err, ErrUnknownOp):
		return Reply{Status: Skip}
	}
	return Reply{Status: Error, Text: err.Error()}
}

// flushFirst sends the replies so far before each read, which may have to wait for them to be seen.
type flushFirst struct {
	in  io.Reader
	out *bufio.Writer
}

func (f flushFirst) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(p)
}
