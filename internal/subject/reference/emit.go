package reference

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/encoder/builder"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// Emit returns the bytes for an operation and its operands, as a person types them: without the mode, and with numbers that may be hex.
func Emit(words []string, mode oracle.Mode, style encoder.Style, form encoder.MarkForm, jcc builder.JCCPadding) ([]byte, error) {
	e, err := newEncoder(mode, style)
	if err != nil {
		return nil, err
	}
	op, numbers := strings.ToLower(words[0]), make([]string, len(words)-1)
	for i, arg := range words[1:] {
		numbers[i] = arg
		if n, err := strconv.ParseUint(arg, 0, 64); err == nil && strings.HasPrefix(strings.ToLower(arg), "0x") {
			numbers[i] = strconv.FormatUint(n, 10)
		}
	}
	if mode == oracle.Mode16 && (op == "ssc" || strings.HasPrefix(op, "iaca-")) {
		return nil, errors.New("there are no marks in 16-bit mode")
	}
	if op == "ssc" {
		tag, err := strconv.ParseUint(strings.Join(numbers, " "), 10, 32)
		if err != nil {
			return nil, errors.New("it takes one TAG of up to 32 bits")
		}
		return encoder.AppendSSCMark(nil, uint32(tag)), nil
	}
	var usage layout.UsageError
	request, err := layout.ParseRequest(fmt.Sprint(op, " ", mode, " ", strings.Join(numbers, " ")))
	switch {
	case errors.Is(err, layout.ErrUnknownOp), op == layout.IsNop.String(), op == layout.Decode.String():
		return nil, errors.New("unknown operation: see 'diffrun emit --help'")
	case errors.As(err, &usage):
		return nil, fmt.Errorf("want %q", usage.Spell()) // here the mode is a flag
	case err != nil:
		return nil, err
	case request.Op == layout.IACAStart:
		return encoder.AppendMark(nil, form, encoder.MarkStart), nil
	case request.Op == layout.IACAEnd:
		return encoder.AppendMark(nil, form, encoder.MarkEnd), nil
	case request.Op == layout.Layout:
		return (&Layouts{JCC: jcc}).Build(e, request.Pos, request.Items)
	}
	return Append(nil, e, request), nil
}
