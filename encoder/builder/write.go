package builder

import (
	"encoding/binary"

	"github.com/nopdiff/nopdiff/encoder"
)

// write returns the code of the placed items, and moves them to where added prefixes leave them.
func (b *Builder) write(size int) []byte {
	code := make([]byte, 0, size)
	for i := range b.items {
		it := &b.items[i]
		code = b.appendNops(code, it.pad)
		switch it.at = len(code); it.kind {
		case opItem, markItem, dataItem:
			own := b.bytes[it.n:][:it.size]
			if it.prefixes > 0 {
				prefix, _ := safePrefix(own, b.e.Mode())
				code = appendCopies(code, prefix, int(it.prefixes))
			}
			code = append(code, own...)
		case nopItem, patchItem:
			code = b.appendNops(code, it.size)
		case fillItem:
			code = appendCopies(code, it.operand, it.size)
		case trapItem:
			code = b.e.AppendTrapAlign(code, b.address(it.at), it.boundary)
		default:
			code = code[:it.end()]
		}
	}
	for i := range b.items {
		if it := &b.items[i]; it.kind.refers() {
			b.appendReference(code[:it.at], it)
		}
	}
	return code
}

// appendNops starts afresh at each bundle, so that no NOP crosses into the next.
func (b *Builder) appendNops(code []byte, n int) []byte {
	for n > 0 {
		piece := n
		if b.options.Bundle != 0 {
			piece = min(n, b.gap(len(code)+1, b.options.Bundle)+1)
		}
		code, n = b.e.AppendNop(code, piece), n-piece
	}
	return code
}

func appendCopies(code []byte, value byte, n int) []byte {
	for range n {
		code = append(code, value)
	}
	return code
}

// referenceLen is the length of what appendReference adds.
func (b *Builder) referenceLen(it *item) int {
	field := 4
	if b.e.Mode() == encoder.Mode16 {
		field = 2
	}
	switch {
	case it.isShort():
		return shortJumpLen
	case it.kind == jumpIfItem:
		return 2 + field
	case it.kind == addressItem && b.e.Mode() == encoder.Mode64:
		return 3 + field
	}
	return 1 + field
}

func (b *Builder) appendReference(code []byte, it *item) []byte {
	value := uint32(b.target(it) - it.end())
	switch {
	case it.isShort() && it.kind == jumpItem:
		return append(code, 0xeb, byte(value))
	case it.isShort():
		return append(code, 0x70|it.operand, byte(value))
	case it.kind == jumpItem:
		code = append(code, 0xe9)
	case it.kind == jumpIfItem:
		code = append(code, 0x0f, 0x80|it.operand)
	case it.kind == callItem:
		code = append(code, 0xe8)
	case b.e.Mode() == encoder.Mode64:
		code = append(code, 0x48|it.operand>>3<<2, 0x8d, it.operand&7<<3|5)
	default:
		code, value = append(code, 0xb8|it.operand), uint32(b.address(b.target(it)))
	}
	if b.e.Mode() == encoder.Mode16 {
		return binary.LittleEndian.AppendUint16(code, uint16(value))
	}
	return binary.LittleEndian.AppendUint32(code, value)
}
