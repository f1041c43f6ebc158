package object

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxNesting is how many archives and universal binaries may lie one inside another.
const maxNesting = 8

// Read yields the objects of a file one at a time. A broken member of an
// archive yields an error, and the other members still follow. Each error
// begins with the name of the file or member. The members of a thin archive
// are found from its name, which is its path.
func Read(name string, file *io.SectionReader) iter.Seq2[*Object, error] {
	return func(yield func(*Object, error) bool) { walk(name, file, 0, yield) }
}

// An OtherMemberError is for a member that is no x86 object, beside some that are.
type OtherMemberError struct {
	Name       string
	Compressed bool
}

func (e OtherMemberError) Error() string { return e.Name + ": no x86 object" }

// A member is a file inside an archive or a universal binary.
type member struct {
	name    string
	content *io.SectionReader // nil in a thin archive
}

// walk reports whether yield wants more.
func walk(name string, file *io.SectionReader, depth int, yield func(*Object, error) bool) bool {
	var members []member
	var err error
	switch head := header(file); {
	case depth > maxNesting:
		err = fmt.Errorf("archives are nested more than %d deep, the limit", maxNesting)
	case bytes.HasPrefix(head, []byte(thinArchiveMagic)) && depth > 0:
		err = errors.New("a thin archive inside another does not say where its members are: scan it by itself")
	case bytes.HasPrefix(head, []byte(archiveMagic)), bytes.HasPrefix(head, []byte(thinArchiveMagic)):
		members, err = archiveMembers(file)
	case isFat(head):
		members, err = fatMembers(file)
	default:
		return yield(readOne(name, file))
	}
	found := false
	var others []OtherMemberError
	for _, m := range members {
		onlyX86 := func(o *Object, err error) bool {
			if !errors.Is(err, ErrUnknown) && !errors.Is(err, ErrForeign) {
				found = true
				return yield(o, err)
			}
			if !strings.HasPrefix(m.name, "__.SYMDEF") { // BSD's index
				others = append(others, OtherMemberError{name + "(" + m.name + ")", errors.Is(err, ErrCompressed)})
			}
			return true
		}
		if !m.walk(name, depth+1, onlyX86) {
			return false
		}
	}
	if err == nil && !found {
		err = fmt.Errorf("%w: no member is an x86 object", ErrForeign)
		if slices.ContainsFunc(others, func(other OtherMemberError) bool { return other.Compressed }) {
			err = compressedError("an archive of compressed files, such as a Debian package: unpack it first")
		}
		others = nil
	}
	for _, other := range others {
		if !yield(nil, other) {
			return false
		}
	}
	return err == nil || yield(nil, fmt.Errorf("%s: %w", name, err))
}

func (m member) walk(archive string, depth int, yield func(*Object, error) bool) bool {
	name := archive + "(" + m.name + ")"
	if m.content != nil {
		return walk(name, m.content, depth, yield)
	}
	path := m.name
	if !filepath.IsAbs(path) {
		folder, _ := filepath.Split(archive)
		path = folder + path // not cleaned, since ".." may follow a link
	}
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is no regular file")
	}
	var file *os.File
	if err == nil {
		file, err = os.Open(path)
	}
	if err != nil {
		return yield(nil, fmt.Errorf("%s: the thin archive's member cannot be read: %w", name, err))
	}
	defer file.Close()
	return walk(name, io.NewSectionReader(file, 0, info.Size()), depth, yield)
}
