// Package encoder writes and recognizes x86 padding: multi-byte NOPs,
// alignment, trap fill, bundle and JCC-erratum padding, and IACA and SSC marks.
// It depends on the standard library only.
//
// An [Encoder] pairs a [Mode] with a [Style], the table of NOPs to use:
//
//	e, err := encoder.New(encoder.Mode64, encoder.V8)
//	...
//	code = e.AppendAlign(code, base+uint64(len(code)), 16)
//
// # Positions
//
// A parameter named pos is the address at which the first added byte will run.
// It equals len(code) only if code starts on the boundary in question.
// Addresses wrap modulo 2^64, so every pos is valid.
//
// # Memory
//
// The Append functions behave like the built-in append. They write only the
// bytes that they add, never the spare capacity beyond them, and allocate only
// when code has too little capacity. No function reads past the end of a slice.
//
// # Panics
//
// Arguments that only a bug can produce cause a panic before anything is
// written: a negative length, a boundary or bundle size that is not a power of
// two, a group that no padding can place, and a mark in 16-bit mode. The
// functions that read code accept any bytes.
package encoder
