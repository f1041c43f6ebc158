package object

import "io"

// A mapping is part of a file that a program has in memory.
type mapping struct {
	address uint64
	content io.ReaderAt
	size    uint64
}

// Peek reads a linked program's memory at an address, from its file, which must
// still be open. It returns the part of the buffer that it could fill.
func (o *Object) Peek(address uint64, buffer []byte) []byte {
	for _, m := range o.memory {
		if address-m.address < m.size {
			n, _ := m.content.ReadAt(buffer, int64(address-m.address)) // short at the mapping's end
			return buffer[:n]
		}
	}
	return nil
}
