package report

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"
)

// A Key is a hash. Only the records of 1bd53fa have keys below firstHash, which spell a request.
type Key uint64

const (
	firstHash = Key(1) << 48
	// mostHashes bounds a Set. It keeps the least, which are a fair sample and the same however the work was divided.
	mostHashes = 2048
	// mostKeys is far above what a Set can hold. It keeps a forged one from filling the memory.
	mostKeys = 1 << 18
)

// Hash makes a key of numbers and text. Reports hold its results, so it must never change.
func Hash[Text string | []byte](text Text, numbers ...uint64) Key {
	sum := uint64(len(text))
	for _, n := range numbers {
		sum = mix(sum ^ n)
	}
	for i := range len(text) {
		sum = (sum ^ uint64(text[i])) * 0x100000001b3
	}
	return firstHash | Key(mix(sum)>>16)
}

// mix is the output function of SplitMix64.
func mix(n uint64) uint64 {
	n += 0x9e3779b97f4a7c15
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}

// A Set is a sample of some things, which is enough to count the distinct ones. The zero value is empty.
type Set struct {
	keys   []Key
	sorted int // how many of the keys are in order and distinct
	limit  Key // the last key, once there are mostHashes: of those above, nothing is known
}

// Add adds a case.
func (s *Set) Add(key Key) {
	if s.beyond(key) {
		return
	}
	if s.keys = append(s.keys, key); len(s.keys) > 2*s.sorted+mostHashes {
		s.tidy()
	}
}

func (s *Set) beyond(key Key) bool { return s.limit != 0 && key > s.limit }

func (s *Set) tidy() []Key {
	if s.sorted < len(s.keys) {
		slices.Sort(s.keys)
		s.keys = slices.Compact(s.keys)
		if spelt, _ := slices.BinarySearch(s.keys, firstHash); len(s.keys)-spelt >= mostHashes {
			s.keys = s.keys[:spelt+mostHashes]
			s.limit = s.keys[len(s.keys)-1]
		}
		s.sorted = len(s.keys)
	}
	return s.keys
}

func (s *Set) has(key Key) bool {
	_, found := slices.BinarySearch(s.tidy(), key)
	return found
}

// Union changes neither set.
func (s Set) Union(other Set) Set {
	both := Set{keys: slices.Concat(s.keys, other.keys)}
	both.tidy()
	return both
}

// Size counts a set of hashes. Beyond its sample that is an estimate, good to a few percent, and rounded to two digits.
func (s *Set) Size() (n int64, exact bool) {
	if n = int64(len(s.tidy())); s.limit == 0 {
		return n, true
	}
	estimate := (mostHashes - 1) * float64(firstHash) / float64(s.limit-firstHash)
	unit := math.Pow10(int(math.Log10(estimate)) - 1)
	return int64(math.Round(estimate/unit) * unit), false
}

// IsZero reports whether the set is empty.
func (s Set) IsZero() bool { return len(s.keys) == 0 }

// MarshalText writes, in base64, a varint for each run of keys: twice its distance
// from the last, plus one if a varint with the number of further keys follows.
func (s Set) MarshalText() ([]byte, error) {
	var data []byte
	s = s.Union(Set{})
	for keys, next := s.keys, Key(0); len(keys) > 0; {
		n := 1
		for n < len(keys) && keys[n] == keys[0]+Key(n) {
			n++
		}
		data = binary.AppendUvarint(data, uint64(keys[0]-next)<<1|uint64(min(n-1, 1)))
		if n > 1 {
			data = binary.AppendUvarint(data, uint64(n-1))
		}
		keys, next = keys[n:], keys[0]+Key(n)
	}
	return base64.RawStdEncoding.AppendEncode(nil, data), nil
}

// UnmarshalText reads what MarshalText writes.
func (s *Set) UnmarshalText(text []byte) error {
	data, err := base64.RawStdEncoding.AppendDecode(nil, text)
	if err != nil {
		return errDamaged
	}
	read := func() uint64 {
		n, size := binary.Uvarint(data)
		if size <= 0 {
			err, size = errDamaged, len(data)
		}
		data = data[size:]
		return n
	}
	*s = Set{}
	for next := Key(0); len(data) > 0 && err == nil; {
		head, further := read(), uint64(0)
		if head&1 != 0 {
			further = read()
		}
		if next += Key(head >> 1); further >= uint64(mostKeys-len(s.keys)) || next+Key(further) >= 2*firstHash {
			return errDamaged
		}
		for range further + 1 {
			s.keys, next = append(s.keys, next), next+1
		}
	}
	s.tidy()
	return err
}
