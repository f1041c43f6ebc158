package layout

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
)

// MaxLine is the length of the longest line. It has room for the hex of twice
// the longest padding, so that too much padding is still a reply to be judged.
const MaxLine = 4*MaxLength + 64

// JCCWindow is the size of the blocks that the JCC erratum is about.
const JCCWindow = 32

// ErrUnknownOp is the cause when a request names no operation of this version.
var ErrUnknownOp = errors.New("unknown operation")

// operands names the fields that follow MODE in each request.
var operands = [...][]string{
	Nop:       {"N"},
	Align:     {"BOUNDARY", "POS"},
	Trap:      {"BOUNDARY", "POS"},
	Bundle:    {"SIZE", "POS", "LEN"},
	BundleEnd: {"SIZE", "POS", "LEN"},
	IACAStart: {},
	IACAEnd:   {},
	IsNop:     {"HEX"},
	JCC:       {"POS", "LEN"},
	Layout:    {"BASE", "ITEM..."},
	Decode:    {"HEX"},
}

// AppendRequest appends a request without its ID or a line end, as in "nop 64 3".
func AppendRequest(dst []byte, r Request) []byte {
	dst = append(append(dst, r.Op.String()...), ' ')
	dst = strconv.AppendInt(dst, int64(r.Mode), 10)
	for _, name := range operands[r.Op] {
		dst = append(dst, ' ')
		switch name {
		case "N", "LEN":
			dst = strconv.AppendInt(dst, int64(r.Length), 10)
		case "BOUNDARY", "SIZE":
			dst = strconv.AppendInt(dst, int64(r.Boundary), 10)
		case "ITEM...":
			dst = appendItems(dst, r.Items)
		case "POS", "BASE":
			dst = strconv.AppendUint(dst, r.Pos, 10)
		case "HEX":
			dst = hex.AppendEncode(dst, []byte(r.Code))
		}
	}
	return dst
}

func appendItems(dst []byte, items []Item) []byte {
	const usualItem = 12 // bytes of text. Room is made at once, since append grows a long line by small steps.
	dst = slices.Grow(dst, usualItem*len(items))
	for i := range items {
		if i > 0 {
			dst = append(dst, ' ')
		}
		dst = items[i].appendText(dst)
	}
	return dst
}

// ParseRequest reads a request without its ID, and checks its limits.
func ParseRequest(text string) (Request, error) {
	word, text := cutField(text)
	op := slices.Index(OpNames, strings.ToLower(word))
	if op < 0 {
		return Request{}, fmt.Errorf("%w %.40q: want one of %s", ErrUnknownOp, word, strings.Join(OpNames, ", "))
	}
	r := Request{Op: Op(op)}
	if err := setOperands(&r, text); err != nil {
		return Request{}, err
	}
	switch {
	case (r.Op == Bundle || r.Op == BundleEnd) && r.Length > r.Boundary:
		return Request{}, fmt.Errorf("LEN is %d, which does not fit in a bundle of %d", r.Length, r.Boundary)
	case r.Op == Decode:
		return NewDecode(r.Mode, []byte(r.Code)), nil
	case r.Op == JCC && r.Length >= JCCWindow:
		return Request{}, fmt.Errorf("LEN is %d: no padding keeps %d bytes or more off a %d-byte boundary", r.Length, JCCWindow, JCCWindow)
	}
	return r, nil
}

func setOperands(r *Request, text string) error {
	word, text := cutField(text)
	switch word {
	case "16", "32", "64":
		bits, _ := strconv.Atoi(word)
		r.Mode = oracle.Mode(bits)
	case "":
		return UsageError(r.Op)
	default:
		return fmt.Errorf("MODE is %.40q: want 16, 32 or 64", word)
	}
	for _, name := range operands[r.Op] {
		if name == "ITEM..." {
			items, err := ParseItems(text)
			if err != nil {
				return err
			}
			r.Items = items
			return CheckItems(r.Mode, r.Pos, items)
		}
		word, text = cutField(text)
		if word == "" {
			return UsageError(r.Op)
		}
		if err := setOperand(r, name, word); err != nil {
			return err
		}
	}
	if text != "" {
		return UsageError(r.Op)
	}
	return nil
}

func setOperand(r *Request, name, word string) error {
	if name == "HEX" {
		code, err := hex.DecodeString(word)
		if err != nil || len(code) > MaxLength {
			return fmt.Errorf("HEX is %.40q: want pairs of hex digits, %d at most", word, MaxLength)
		}
		r.Code = string(code)
		return nil
	}
	limit := uint64(MaxLength)
	if name == "POS" || name == "BASE" {
		limit = math.MaxUint64
	}
	n, err := strconv.ParseUint(word, 10, 64)
	if err != nil || n > limit {
		return fmt.Errorf("%s is %.40q: want a decimal number from 0 to %d", name, word, limit)
	}
	switch name {
	case "POS", "BASE":
		r.Pos = n
	case "N", "LEN":
		r.Length = int(n)
	default:
		if n == 0 || n&(n-1) != 0 {
			return fmt.Errorf("%s is %d: want a power of two", name, n)
		}
		r.Boundary = int(n)
	}
	return nil
}

// A UsageError says that a request has too few or too many fields for its operation.
type UsageError Op

func (e UsageError) Error() string { return fmt.Sprintf("want %q", e.Spell("MODE")) }

// Spell gives the operation, some words, and the names of its operands.
func (e UsageError) Spell(words ...string) string {
	return strings.Join(slices.Concat([]string{Op(e).String()}, words, operands[e]), " ")
}

// cutField returns the first word of text, and what follows it from the next word on.
func cutField(text string) (word, rest string) {
	text = skipSpace(text)
	end := 0
	for end < len(text) && !isSpace(text[end]) {
		end++
	}
	return text[:end], skipSpace(text[end:])
}

func skipSpace(text string) string {
	for text != "" && isSpace(text[0]) {
		text = text[1:]
	}
	return text
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == '\n') }

// Trim returns a line without a byte order mark and the space around it. A blank line comes out empty.
func Trim(line string) string { return strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")) }
