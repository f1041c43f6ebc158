package layout

// Two readings at the same item and offset can still differ in where they put an earlier label, and a later jump
// to that label may be right in only one of them. So a position also holds a sum of hashes, one for each earlier
// item that a later check depends on. Once that check is done, the item's hash leaves the sum, and the two readings merge.

// A place is the hash of where an item stands. The zero value is that of an item on which no check depends.
type place struct {
	hash  uint64
	until int // the item at which its last check is done
}

// openPlaces has, for each item, the sum of the hashes on the current reading that are needed until that item.
type openPlaces []uint64

func (o openPlaces) add(p place)    { o[p.until] += p.hash }
func (o openPlaces) remove(p place) { o[p.until] -= p.hash }

// after returns the sum once an item has been read at some place. It loses the hashes that were needed until that item, and gains its own.
func (o openPlaces) after(item int, sum uint64, own place) uint64 {
	sum -= o[item]
	if own.until > item {
		sum += own.hash
	}
	return sum
}

func (image *Image) placeOf(span *Span) place {
	until := image.entries[span.Part.Index].mattersUntil
	if until == none {
		return place{}
	}
	const oddConstant = 0x9e3779b97f4a7c15
	var hash uint64
	for _, n := range []int{span.Part.Index, span.At, span.End} {
		hash = (hash + uint64(n) + 1) * oddConstant
		hash ^= hash >> 29
	}
	return place{hash, int(until)}
}
