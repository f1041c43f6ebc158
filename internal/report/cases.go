package report

import (
	"bufio"
	"bytes"
	"compress/flate"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Cases is an exact list of cases in any order, each named by a line of text. A case that was asked twice is there twice.
//
// A file has the names sorted, each without the start that it shares with the one before, and deflated.
// Generated cases are so regular that most take less than a byte. Only a long name does not pack well, so its hash stands for it.
type Cases []string

const (
	longestName = 80      // that a file spells out
	mostCases   = 1 << 23 // in one record
)

// stored gives a name as a file has it.
func stored(name string) string {
	if len(name) <= longestName {
		return name
	}
	return fmt.Sprintf("#%012x", uint64(Hash(name)-firstHash))
}

func (c Cases) sorted() []string {
	names := make([]string, len(c))
	for i, name := range c {
		names[i] = stored(name)
	}
	slices.Sort(names)
	return names
}

// lookup returns a test of whether the set has a case.
func (c Cases) lookup() func(name string) bool {
	names := c.sorted()
	return func(name string) bool {
		_, found := slices.BinarySearch(names, stored(name))
		return found
	}
}

// complement returns a test that is false for each case of c, as often as c has it, and otherwise true.
func (c Cases) complement() func(name string) bool {
	left := make(map[string]int, len(c))
	for _, name := range c {
		left[stored(name)]++
	}
	return func(name string) bool {
		name = stored(name)
		left[name]--
		return left[name] < 0
	}
}

// those returns the cases that pass a test.
func (c Cases) those(test func(name string) bool) (some Cases) {
	for _, name := range c {
		if test(name) {
			some = append(some, name)
		}
	}
	return some
}

// without returns the cases that are not among others.
func (c Cases) without(others Cases) Cases {
	isOther := others.lookup()
	return c.those(func(name string) bool { return !isOther(name) })
}

// simplest returns the shortest name, or "" if there are only hashes.
func (c Cases) simplest() (least string) {
	for _, name := range c {
		shorter := least == "" || len(name) < len(least) || len(name) == len(least) && name < least
		if shorter && !strings.HasPrefix(name, "#") {
			least = name
		}
	}
	return least
}

func (c Cases) suchAs() string {
	if name := c.simplest(); name != "" {
		return fmt.Sprintf(", such as '%.200s'", name)
	}
	return ""
}

// MarshalText writes, for each name, how many bytes it shares with the last, how many follow, and those.
func (c Cases) MarshalText() ([]byte, error) {
	var plain []byte
	last := ""
	for _, name := range c.sorted() {
		shared := 0
		for shared < min(len(name), len(last)) && name[shared] == last[shared] {
			shared++
		}
		plain = append(plain, byte(shared), byte(len(name)-shared))
		plain = append(plain, name[shared:]...)
		last = name
	}
	var packed bytes.Buffer
	w, err := flate.NewWriter(&packed, flate.DefaultCompression)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(plain)
	err = errors.Join(err, w.Close())
	return base64.RawStdEncoding.AppendEncode(nil, packed.Bytes()), err
}

var errDamaged = errors.New("a record of cases is damaged: write the report anew")

// UnmarshalText reads what MarshalText writes.
func (c *Cases) UnmarshalText(text []byte) error {
	in := bufio.NewReader(flate.NewReader(base64.NewDecoder(base64.RawStdEncoding, bytes.NewReader(text))))
	var name [longestName]byte
	var head [2]byte
	*c = nil
	for length := 0; len(*c) <= mostCases; {
		if _, err := io.ReadFull(in, head[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || int(head[0]) > length {
			break
		}
		length = int(head[0]) + int(head[1])
		if length > longestName {
			break
		}
		if _, err := io.ReadFull(in, name[head[0]:length]); err != nil {
			break
		}
		*c = append(*c, string(name[:length]))
	}
	return errDamaged
}
