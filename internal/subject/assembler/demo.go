package assembler

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/internal/subject"
)

// Demonstrate tries the plainest source first, and ends with the lines that the request has among others.
func (a *assembler) Demonstrate(ctx context.Context, r layout.Request, reply layout.Reply) (subject.Demo, error) {
	e := a.newEntries(r)[0]
	if !a.Takes(r) || a.unsayable(e) != nil {
		return subject.Demo{}, fmt.Errorf("%s does not take the request", a.Name())
	}
	demo, watch := subject.Demo{File: a.syntax.source, Command: a.shellCommand(e.setting)}, proc.Watch{Patience: a.timeout}
	switch {
	case reply.Status == layout.Hang: // the request has been waited out once
		watch = proc.Watch{Patience: a.timeout / 16}
	case reply.Status != layout.Bytes:
	case a.syntax.listFlag != "":
		demo.Command = a.shellCommand(e.setting, a.syntax.listFlag)
	case e.losesAlignment(reply):
		demo.Command += " && " + a.syntax.showSections + a.syntax.output
	default:
		demo.Command += " && " + a.syntax.show(r.Mode, a.syntax.output)
	}
	var why error
	for _, alone := range a.sourcesOf(e) {
		o, err := a.build(ctx, []byte(alone.source), watch, func(dir string) *exec.Cmd {
			cmd := proc.Shell(demo.Command)
			cmd.Dir = dir
			return cmd
		})
		switch {
		case err != nil:
			return subject.Demo{}, err
		case o.fail != nil && o.fail.Status != reply.Status:
			why = fmt.Errorf("`%s`: %s", demo.Command, o.fail.Text)
		case o.fail == nil && !alone.gives(e, o.output, reply):
			why = errors.New("a file with only this request gives another result")
		default:
			demo.Source = alone.source
			return demo, nil
		}
	}
	return subject.Demo{}, why
}

// A lone is a whole source file for one request, and the bytes that it puts around the reply.
type lone struct{ source, before, after string }

// gives reports whether the output of the source holds a reply, and has lost the alignment if that has.
func (l lone) gives(e *entry, output []byte, reply layout.Reply) bool {
	at := bytes.Index(output, slices.Concat([]byte(l.before), reply.Code, []byte(l.after)))
	if reply.Status != layout.Bytes || at < 0 {
		return false
	}
	extents, _ := extentsOf(output) // a file that cannot be read shows no alignment
	return !e.losesAlignment(reply) || e.losesAlignment(layout.Reply{Section: sectionAt(extents, at)})
}

func (e *entry) losesAlignment(reply layout.Reply) bool {
	return reply.Section != nil && reply.Section.Alignment < uint64(e.boundary)
}

// sourcesOf puts the entry at the lowest offset that is right for it: by itself, and then after its lead.
func (a *assembler) sourcesOf(e *entry) []lone {
	whole := func(lead int, end string) string {
		w := a.newWriter(e.Mode)
		w.add(a.header(e.setting))
		if p := e.placement(1, lead); a.syntax.absolute && (p.origin != 0 || e.sectionOf != nil) {
			w.add(w.open(p))
		}
		w.beginCase(&e.asked, 1, lead+e.gap(lead))
		w.addFill(e.gap(lead))
		if lead > 0 {
			w.addLead(e.Context)
		}
		w.addItems(&e.asked)
		return string(w.text) + end + a.footer(e.setting)
	}
	// The HLT shows where the items end, and gives a last label something to stand on.
	return []lone{
		{whole(0, a.syntax.hlt), strings.Repeat("\xcc", e.gap(0)), e.after() + hltByte},
		{whole(len(cldByte), a.syntax.fill(1, 0xcc)), cldByte, e.after() + "\xcc"},
	}
}

// shellCommand assembles the source file in the current directory.
func (a *assembler) shellCommand(s setting, moreFlags ...string) string {
	settings, argv := a.commandLine(s, a.syntax.source, a.syntax.output, moreFlags...)
	var words []string
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		words = append(words, name+"="+shellquote.Join(value))
	}
	return strings.Join(append(words, shellquote.Join(argv...)), " ")
}
