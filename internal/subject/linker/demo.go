package linker

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/link"
	"github.com/nopdiff/nopdiff/internal/subject"
)

// Demonstrate gives the file and the commands by which the layout is asked when it is alone.
func (l *linker) Demonstrate(ctx context.Context, r layout.Request, reply layout.Reply) (subject.Demo, error) {
	if _, tried := l.alone[r.Key()]; !tried && reply.Status != layout.Hang { // that has been waited out once
		if _, err := l.runAll(ctx, []layout.Request{r}, l.timeout); err != nil {
			return subject.Demo{}, err
		}
	}
	if alone := l.alone[r.Key()]; reply.Status != layout.Hang && ((alone.Status == layout.Bytes) != (reply.Status == layout.Bytes) || !bytes.Equal(alone.Code, reply.Code)) {
		return subject.Demo{}, errors.New("a link with only this layout gives other bytes")
	}
	const here folder = ""
	e := newEntry(r)
	source, library := l.write(e.setting, []*entry{e}), imports(e.setting, []*entry{e})
	var commands []string
	add := func(argv ...string) { commands = append(commands, shellquote.Join(argv...)) }

	add(l.maker.Command(r.Mode, sourceFile, objectFile)...)
	if reply.Link != nil && reply.Link.Program == nil {
		add("objdump", "-dr", objectFile)
		return subject.Demo{File: sourceFile, Source: source, Command: strings.Join(commands, " && ")}, nil
	}
	if library != "" {
		commands = append(commands, shellquote.Join("echo", strings.ReplaceAll(strings.TrimSpace(library), "\n", "; "))+" > "+librarySource)
		add(l.maker.Command(r.Mode, librarySource, libraryObject)...)
		add(l.libraryCommand(here, r.Mode)...)
	}
	add(l.linkCommand(here, e.setting, library != "")...)
	if reply.Status == layout.Bytes {
		add("objdump", "-dz", outputFile)
		// What the loader does shows in no disassembly. A static program has relocations only for an IFUNC.
		isIndirect := func(s link.Placed) bool { return s.Symbol == link.Indirect }
		if e.setting.product != link.Static || slices.ContainsFunc(e.sequences, isIndirect) {
			add("readelf", "-rs", "-ldW", outputFile)
		} else if reply.Link != nil && !reply.Link.Program.Executable(reply.Link.Address(), len(reply.Code)) {
			add("readelf", "-lW", outputFile)
		}
	}
	return subject.Demo{File: sourceFile, Source: source, Command: strings.Join(commands, " && ")}, nil
}

// remember keeps what a layout gave alone, which spares its demonstration another link. With no answer, the link failed.
func (l *linker) remember(r layout.Request, answer *layout.Reply) {
	const most = 256
	if len(l.alone) == most {
		clear(l.alone)
	}
	reply := layout.Reply{Status: layout.Error}
	if answer != nil {
		reply = layout.Reply{Status: answer.Status, Code: bytes.Clone(answer.Code)}
	}
	l.alone[r.Key()] = reply
}
