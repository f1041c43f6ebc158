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
	maxMemberName    = 4096
)

// archiveMembers lists an ar file in the GNU, BSD or Microsoft variant. With an
// error, it still returns the members before the fault.
func archiveMembers(file *io.SectionReader) ([]member, error) {
	var members []member
	var longNames *io.SectionReader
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
		if size > file.Size()-start {
			return members, fmt.Errorf("cut-off or corrupt archive: the member at offset %d has %d bytes, but only %d remain", at, size, file.Size()-start)
		}
		m := member{strings.TrimRight(string(head[:16]), " "), io.NewSectionReader(file, start, size)}
		switch m.name {
		case "//":
			longNames = m.content
		case "/", "/SYM64/": // the symbol index
		default:
			if !m.resolveName(longNames) {
				return members, fmt.Errorf("corrupt archive: the member at offset %d has the bad name %q", at, m.name)
			}
			members = append(members, m)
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
			m.name = nameAt(longNames, n, maxMemberName)
		}
	}
	m.name = strings.TrimSuffix(m.name, "/")
	return true
}

func nameAt(from io.ReaderAt, offset, size int64) string {
	name := make([]byte, min(size, maxMemberName))
	n, _ := from.ReadAt(name, offset) // the last name ends with the table
	if end := bytes.IndexAny(name[:n], "\x00\n"); end >= 0 {
		n = end
	}
	return string(name[:n])
}
