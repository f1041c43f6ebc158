// Package textfile reads whole files of text, and finds the line of a fault in JSON.
package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read reads UTF-8 or, after a byte order mark, UTF-16, and returns UTF-8 with
// no mark. Past limit bytes it stops, and returns tooLarge.
func Read(in io.Reader, limit int64, tooLarge error) ([]byte, error) {
	if file, ok := in.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > limit {
			return nil, tooLarge
		}
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), limit+1))
	if err != nil {
		return nil, err
	} else if int64(len(data)) > limit {
		return nil, tooLarge
	}
	return data, nil
}

// AtOffset begins err with the number of the line that holds data[offset].
func AtOffset(err error, data []byte, offset int) error {
	return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:max(0, min(offset, len(data)))], []byte("\n")), err)
}

// LocateJSON adds the line to an error from decoding data, if the error has a position.
func LocateJSON(err error, data []byte) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return AtOffset(err, data, int(syntax.Offset)-1)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return AtOffset(fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value), data, int(wrong.Offset)-1)
	}
	return err
}
