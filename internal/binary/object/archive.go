package object

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	archiveMagic     = "!<arch>\n"
	thinArchiveMagic = "!<thin>\n"
	memberHeaderSize = 60
	maxName          = 4096
)

// archiveMembers lists an ar file in the GNU, thin, BSD or Microsoft variant. With an
// error, it still returns the members before the fault.
func archiveMembers(file *io.SectionReader) ([]member, error) {
	var members []member
	var longNames *io.SectionReader
	thin, listed := bytes.HasPrefix(header(file), []byte(thinArchiveMagic)), map[string]bool{}
	for at := int64(len(archiveMagic)); at < file.Size(); {
		var head [memberHeaderSize]byte
		if _, err := file.ReadAt(head[:], at); err != nil {
			return members, fmt.Errorf("cut-off archive: it ends inside the member header at offset %d", at)
		}
		size, err := strconv.ParseInt(strings.TrimSpace(string(head[48:58])), 10, 64)
		if err != nil || size < 0 || string(head[58:]) != "`\n" {
			return members, fmt.Errorf("corrupt archive: there is no member header at offset %d", at)
		}
		start := at + memberHeaderSize
		m := member{name: strings.TrimRight(string(head[:16]), " ")}
		isTable := m.name == "//" || m.name == "/" || m.name == "/SYM64/" // of names, or of symbols
		if thin && !isTable {
			m.name, _, _ = strings.Cut(m.name, ":") // the offset in a nested archive, which is read whole
			size = 0
		}
		if size > file.Size()-start {
			return members, fmt.Errorf("cut-off or corrupt archive: the member at offset %d has %d bytes, but only %d remain", at, size, file.Size()-start)
		}
		m.content = io.NewSectionReader(file, start, size)
		switch {
		case m.name == "//":
			longNames = m.content
		case isTable:
		case !m.resolveName(longNames):
			return members, fmt.Errorf("corrupt archive: the member at offset %d has the bad name %q", at, m.name)
		case !thin:
			members = append(members, m)
		case !listed[m.name]:
			members, listed[m.name] = append(members, member{name: m.name}), true
		}
		at = start + size + size&1
	}
	return members, nil
}

// resolveName follows "/N", an offset into the table of long names, and "#1/N",
// which says that the first N bytes of the content are the name.
func (m *member) resolveName(longNames *io.SectionReader) bool {
	if digits, ok := strings.CutPrefix(m.name, "#1/"); ok && digits != "" {
		n, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || n < 0 || n > m.content.Size() {
			return false
		}
		m.name = nameAt(m.content, 0, n)
		m.content = io.NewSectionReader(m.content, n, m.content.Size()-n)
		return true
	}
	if digits, ok := strings.CutPrefix(m.name, "/"); ok {
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
			if longNames == nil || n < 0 || n >= longNames.Size() {
				return false
			}
			m.name = nameAt(longNames, n, maxName)
		}
	}
	m.name = strings.TrimSuffix(m.name, "/")
	return true
}

func nameAt(from io.ReaderAt, offset, size int64) string {
	name := make([]byte, min(size, maxName))
	n, _ := from.ReadAt(name, offset) // the last name ends with the table
	if end := bytes.IndexAny(name[:n], "\x00\n"); end >= 0 {
		n = end
	}
	return string(name[:n])
}
