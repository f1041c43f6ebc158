package encoder

import "fmt"

// An Encoder writes padding in one mode and style. Make one with [New]. It
// never changes, so goroutines may share it.
type Encoder struct {
	table *table
	mode  Mode
	style Style
}

// New returns an encoder, or an error if the mode or the style is unknown, or
// the style's bytes would not be harmless in that mode: [LEA] in 64-bit mode,
// and all but [Single] and [LEA] in 16-bit mode.
func New(mode Mode, style Style) (*Encoder, error) {
	t, err := tableFor(mode, style)
	if err != nil {
		return nil, err
	}
	return &Encoder{table: t, mode: mode, style: style}, nil
}

// Mode returns the mode given to [New].
func (e *Encoder) Mode() Mode { return e.mode }

// Style returns the style given to [New].
func (e *Encoder) Style() Style { return e.style }

// MaxNopLen returns the length of the longest instruction in e's padding.
func (e *Encoder) MaxNopLen() int { return e.table.longest }

// AppendNop appends exactly n bytes of instructions that have no effect.
// It panics if n is negative.
func (e *Encoder) AppendNop(code []byte, n int) []byte { return e.table.append(code, n) }

// Fill overwrites buf with the bytes that AppendNop gives for len(buf).
// The stores are not atomic: no thread may be running buf meanwhile.
func (e *Encoder) Fill(buf []byte) { e.table.append(buf[:0], len(buf)) }

// extend lengthens code by n bytes, which the caller must then write. It is
// small enough to inline, and unlike slices.Grow does not read spare capacity.
func extend(code []byte, n int) []byte {
	if uint(n) <= uint(cap(code)-len(code)) {
		return code[:len(code)+n]
	}
	if n < 0 {
		panic(badLength(n))
	}
	return append(code, make([]byte, n)...)
}

// badLength formats its message late, which lets extend be inlined.
type badLength int

func (n badLength) Error() string { return fmt.Sprintf("encoder: negative length %d", int(n)) }
