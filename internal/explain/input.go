package explain

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/nopdiff/nopdiff/internal/hextext"
)

// joinSingleBytes makes one input of bytes that were typed without quotes. An address
// that was pasted before them is kept with them, for the reader to refuse.
func joinSingleBytes(args []string) []string {
	joined := strings.Join(args, " ")
	if regexp.MustCompile(`(?i)^((00[0-9a-f]{4,}|[0-9]{6,}|[0-9a-f]+:) )?(([0-9a-f]{2}|0x[0-9a-f]{1,2}),? )+$`).MatchString(joined + " ") {
		return []string{joined}
	}
	return args
}

func explainArgument(out *Writer, arg string) error {
	code, err := hextext.ReadAll(strings.NewReader(arg), int(out.Mode))
	if err == nil && len(code) == 0 {
		err = errors.New("there are no bytes")
	}
	if err != nil {
		return fmt.Errorf("argument %.60q: %w", arg, err)
	}
	return out.Add(code)
}

func explainLines(out *Writer, in io.Reader) error {
	reader := hextext.NewReader(in)
	text, code := make([]byte, 1<<16), []byte(nil)
	for inputs := 0; ; {
		chunk, err := reader.Next(text)
		if errors.Is(err, io.EOF) && inputs > 0 {
			return nil
		} else if errors.Is(err, io.EOF) {
			return errors.New("standard input has no bytes")
		} else if err != nil {
			return fmt.Errorf("standard input: %w", err)
		}
		code = code[:0]
		for len(chunk.Text) > 0 {
			start := len(code)
			if code, err = chunk.Cut(code, int(out.Mode)); err != nil {
				return fmt.Errorf("standard input: %w", err)
			}
			if err := out.Add(code[start:]); err != nil {
				return err
			}
			inputs += min(len(code)-start, 1)
		}
		if err := out.Flush(); err != nil { // so that a person who types a line gets an answer
			return err
		}
	}
}

// Arguments explains each argument, and each line of standard input for "-".
func (w *Writer) Arguments(args []string) (err error) {
	for _, arg := range joinSingleBytes(args) {
		if arg == "-" {
			err = explainLines(w, os.Stdin)
		} else {
			err = explainArgument(w, arg)
		}
		if err != nil {
			break
		}
	}
	return errors.Join(err, w.Flush())
}
