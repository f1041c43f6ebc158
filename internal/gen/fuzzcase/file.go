package fuzzcase

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	magic  = "go test fuzz "
	header = magic + "v1"
	bom    = "\ufeff"
)

// ErrForeign means that a file of Go's fuzzer belongs to no target of this package.
var ErrForeign = errors.New("the arguments are not those of a padding fuzz target")

// IsFile reports whether data begins as a corpus file of Go's fuzzer, in any version.
func IsFile(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(data, bom+" \t\r\n"), []byte(magic))
}

// Read gives the target and the meaning of a corpus file, such as a crasher.
// Go keeps one in testdata/fuzz/TARGET, so its path names the target. A file
// that was moved is given to the first target that can read all of it.
func Read(path string, data []byte) (target string, c Case, err error) {
	args, err := Unmarshal(data)
	if err != nil {
		return "", Case{}, err
	}
	candidates := append(Targets(), RequestTarget)
	if above, folder := filepath.Split(filepath.Dir(path)); slices.Contains(candidates, folder) {
		candidates = []string{folder, RequestTarget} // a user's target may have any name
	} else if filepath.Base(above) == "fuzz" && strings.HasPrefix(folder, "Fuzz") {
		candidates = []string{RequestTarget}
	}
	for _, target := range candidates {
		if c, ok := Decode(target, args); ok {
			return target, c, nil
		}
	}
	return "", Case{}, ErrForeign
}

// Decode gives the meaning of a target's arguments, unless they are not its own or make no case.
func Decode(target string, args []any) (c Case, ok bool) {
	q := &queue{rest: args}
	number, data := take[uint8](q), take[[]byte](q)
	switch target {
	case NopTarget:
		c = Nop(number(), number(), take[uint32](q)())
	case AlignTarget:
		c = Align(number(), number(), take[bool](q)(), number(), data())
	case IsNopTarget:
		c = IsNop(number(), data())
	case IACATarget:
		c = IACA(number(), number(), data(), data())
	case BundleTarget:
		c = Bundle(number(), number(), number(), number(), number(), data())
	case DecodersTarget:
		c = Decoders(data(), number())
	case ProgramTarget:
		c = NewProgram(number(), number(), data()).Case
	case LayoutTarget:
		c = Layout(data(), number(), number())
	case RequestTarget:
		c = Request(number(), number(), take[uint32](q)(), number(), data())
	default:
		return Case{}, false
	}
	return c, !q.misread && len(q.rest) == 0
}

// A queue is the arguments that a layout has yet to take.
type queue struct {
	rest    []any
	misread bool
}

func take[T any](q *queue) func() T {
	return func() (value T) {
		ok := false
		if len(q.rest) > 0 {
			value, ok = q.rest[0].(T)
			q.rest = q.rest[1:]
		}
		q.misread = q.misread || !ok
		return value
	}
}

// Marshal writes arguments as Go's fuzzer does.
func Marshal(args []any) []byte {
	data := []byte(header + "\n")
	for _, arg := range args {
		switch arg.(type) {
		case byte:
			data = fmt.Appendf(data, "byte(%q)\n", arg)
		case []byte:
			data = fmt.Appendf(data, "[]byte(%q)\n", arg)
		default:
			data = fmt.Appendf(data, "%T(%v)\n", arg, arg)
		}
	}
	return data
}

// Unmarshal reads the arguments in a corpus file. A type that no layout has is [ErrForeign].
func Unmarshal(data []byte) ([]any, error) {
	var args []any
	begun := false
	for i, line := range strings.Split(strings.TrimPrefix(string(data), bom), "\n") {
		switch line = strings.TrimSpace(line); {
		case line == "":
		case begun:
			arg, err := parseValue(line)
			if err != nil {
				return nil, fmt.Errorf("line %d: %.60q: %w", i+1, line, err)
			}
			args = append(args, arg)
		case line == header:
			begun = true
		default:
			return nil, fmt.Errorf("line %d: %.60q is not %q, the one version that can be read", i+1, line, header)
		}
	}
	if len(args) == 0 {
		return nil, errors.New("the fuzz file holds no arguments")
	}
	return args, nil
}

func parseValue(line string) (any, error) {
	kind, rest, _ := strings.Cut(line, "(")
	literal, closed := strings.CutSuffix(rest, ")")
	if !closed {
		return nil, errors.New("not of the form TYPE(VALUE)")
	}
	switch kind {
	case "[]byte":
		text, err := strconv.Unquote(literal)
		return []byte(text), err
	case "bool":
		return strconv.ParseBool(literal)
	case "uint32":
		n, err := strconv.ParseUint(literal, 0, 32)
		return uint32(n), err
	case "byte", "uint8":
		if quoted, ok := strings.CutPrefix(literal, "'"); ok {
			char, _, tail, err := strconv.UnquoteChar(quoted, '\'')
			if err != nil || tail != "'" || char > 0xff {
				return nil, strconv.ErrSyntax
			}
			return byte(char), nil
		}
		n, err := strconv.ParseUint(literal, 0, 8)
		return byte(n), err
	}
	return nil, ErrForeign
}
