package fuzzcase

import (
	"encoding/binary"
	"slices"
)

// Pack writes arguments as one libFuzzer input, in the layout that OSS-Fuzz's
// go-118-fuzz-build (v2, input/reader.go) takes apart: the numbers, big-endian;
// a weight for each slice; then the slices, which share the rest by weight.
// The weights are the lengths, so of several slices none may pass 255 bytes.
func Pack(args []any) []byte {
	var numbers, weights, rest []byte
	for _, arg := range args {
		if data, ok := arg.([]byte); ok {
			weights, rest = append(weights, byte(len(data))), append(rest, data...)
		} else {
			numbers, _ = binary.Append(numbers, binary.BigEndian, arg) // every layout's numbers have a fixed size
		}
	}
	return slices.Concat(numbers, weights, rest)
}
