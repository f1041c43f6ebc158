package corpus

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
)

// MaxEncoding is the most bytes that an encoding may have.
const MaxEncoding = len(oracle.Input{}.Bytes)

const maxName = 200

// A name is safe in a comment, a string and a command, and as a file's name once its slashes are replaced.
var isName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._/-]*$`).MatchString

var isStyle = regexp.MustCompile(`^[a-z0-9-]+$`).MatchString

// fields lists what a vector of each kind must have, and what else it may.
var fields = map[Kind]struct{ must, may string }{
	Encoding:   {"bytes isnop", "class result"},
	Divergence: {"bytes isnop culprit", "class result"},
	Request:    {"request", "context culprit"},
	Style:      {"request style bytes", "culprit"},
	Padding:    {"request result", "bytes answer context cpu rule"},
	Mark:       {"request result bytes", "rule"},
	Layout:     {"request result", "bytes answer cpu rule"},
	Fault:      {"request result rule culprit", "bytes answer context cpu"},
}

// Validate reports the first way in which the vector is malformed. It does not judge the expected result.
func (v *Vector) Validate() error {
	switch {
	case !isName(v.Name) || len(v.Name) > maxName:
		return fmt.Errorf(`"name" must be 1 to %d letters, digits and ._/- and start with a letter or digit`, maxName)
	case v.Mode != oracle.Mode16 && v.Mode != oracle.Mode32 && v.Mode != oracle.Mode64:
		return fmt.Errorf(`"mode" is %d: want 16, 32 or 64`, v.Mode)
	case v.Length < 0:
		return errors.New(`"length" is negative`)
	case v.Why == "":
		return errors.New(`"why" is missing: say why the vector is there`)
	case len(v.Truth) == 0:
		return errors.New(`"truth" is missing: say where the expected result comes from`)
	case v.Culprit != nil && v.Culprit.Name == "":
		return errors.New(`"culprit" has no "name"`)
	}
	for _, source := range v.Truth {
		if err := oneOf("kind", source.Kind, FromCPU, FromTool, FromDocument, FromNopdiff); err != nil {
			return fmt.Errorf(`in "truth", %w`, err)
		} else if source.Name == "" {
			return errors.New(`a source in "truth" has no "name"`)
		}
	}
	if err := v.validateFields(); err != nil {
		return err
	}
	if v.Kind.IsEncoding() {
		return v.validateEncoding()
	}
	return v.validateRequest()
}

func (v *Vector) validateFields() error {
	if err := oneOf("kind", v.Kind, Kinds()...); err != nil {
		return err
	}
	kind := fields[v.Kind]
	for _, field := range []struct {
		name string
		has  bool
	}{
		{"request", v.Request != ""}, {"context", v.Context != ""}, {"style", v.Style != ""}, {"cpu", v.CPU != ""},
		{"bytes", v.Bytes != nil}, {"answer", v.Answer != ""}, {"class", v.Class != oracle.Unknown}, {"isnop", v.IsNop != ""},
		{"result", v.Result != ""}, {"rule", v.Rule != ""}, {"culprit", v.Culprit != nil},
	} {
		switch must := strings.Contains(kind.must, field.name); {
		case must && !field.has:
			return fmt.Errorf("a vector of kind %s needs %q", v.Kind, field.name)
		case !must && field.has && !strings.Contains(kind.may, field.name):
			return fmt.Errorf("a vector of kind %s takes no %q", v.Kind, field.name)
		}
	}
	return nil
}

func (v *Vector) validateEncoding() error {
	switch {
	case len(v.Bytes) == 0 || len(v.Bytes) > MaxEncoding:
		return fmt.Errorf("an encoding has 1 to %d bytes, not %d", MaxEncoding, len(v.Bytes))
	case v.Result != "" && v.Result != Acceptable:
		return oneOf("result", v.Result, Acceptable)
	case v.Result == "" && v.Class == oracle.Unknown:
		return errors.New(`an encoding needs a "class", or the "result" acceptable`)
	}
	return oneOf("isnop", v.IsNop, "yes", "no", string(Acceptable))
}

func (v *Vector) validateRequest() error {
	request, err := layout.ParseRequest(v.Request)
	if err != nil {
		return fmt.Errorf(`"request": %w`, err)
	}
	if _, err := rules.ParseCPU(v.CPU); err != nil {
		return err
	}
	isNop, isLayout := request.Op == layout.IsNop, request.Op == layout.Layout
	hasBytes, refuses := v.Bytes != nil && v.Answer == "", v.Bytes == nil && v.Answer == Refusal
	switch {
	case request.Op == layout.Decode:
		return errors.New(`a decoder is asked the vectors of kind encoding: give the "bytes" of one, not a "request"`)
	case request.Mode != v.Mode:
		return fmt.Errorf(`"mode" is %d, but the request is in mode %d`, v.Mode, request.Mode)
	case v.Kind != Request && v.Kind != Fault && (v.Kind == Layout) != isLayout:
		return fmt.Errorf("a vector of kind %s takes no request for %s", v.Kind, request.Op)
	case v.Context != "" && !slices.Contains(layout.ContextNames, v.Context):
		return oneOf("context", v.Context, layout.ContextNames...)
	case v.Style != "" && !isStyle(v.Style):
		return errors.New(`"style" must be letters, digits and hyphens`)
	case v.Result == "":
		return nil
	case isNop && (v.Bytes != nil || v.Answer != "yes" && v.Answer != "no"):
		return errors.New(`the reply to isnop is an "answer", yes or no`)
	case isLayout && !hasBytes && !refuses:
		return fmt.Errorf(`the reply to a layout is either "bytes" or the "answer" %s`, Refusal)
	case !isNop && !isLayout && !hasBytes:
		return fmt.Errorf(`the reply to %s is "bytes"`, request.Op)
	case (v.Result == Invalid) != (v.Rule != ""):
		return errors.New(`"rule" goes with the "result" invalid, and only with that`)
	case v.Rule != "" && rules.Named(v.Rule) == nil:
		return fmt.Errorf("no rule is called %.40q: diffrun rules lists them", v.Rule)
	}
	return oneOf("result", v.Result, Valid, Invalid, Acceptable)
}

func oneOf[T ~string](field string, value T, choices ...T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%q is %.40q: want one of %v", field, value, choices)
}
