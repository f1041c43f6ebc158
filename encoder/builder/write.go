package builder

// write returns the code of the placed items, and moves them to where added prefixes leave them.
func (b *Builder) write(size int) []byte {
	code := make([]byte, 0, size)
	for i := range b.items {
		it := &b.items[i]
		code = b.appendNops(code, it.pad)
		it.at = len(code)
		switch it.kind {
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
		switch it := &b.items[i]; {
		case it.kind.isReference():
			b.appendReference(code[:it.at], it)
		case it.kind.isValue():
			b.appendValue(code[:it.at], it)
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
		code = b.e.AppendNop(code, piece)
		n -= piece
	}
	return code
}

func appendCopies(code []byte, value byte, n int) []byte {
	for range n {
		code = append(code, value)
	}
	return code
}
