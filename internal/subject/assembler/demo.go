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
	"github.com/nopdiff/nopdiff/oracle"
)

// Demonstrate puts the padding at the lowest offset that is right for the request, after one byte of code.
func (a *assembler) Demonstrate(ctx context.Context, r layout.Request, padding []byte) (subject.Demo, error) {
	if !a.Takes(r) {
		return subject.Demo{}, fmt.Errorf("%s does not take the request", a.Name())
	}
	s, pad := settingOf(r), a.pad(r)
	demo := subject.Demo{
		File:   a.syntax.source,
		Source: a.header(s) + a.fill(distance(len(cldByte), r)) + a.lead(s) + pad.source + a.footer(s),
	}
	if a.syntax.listFlag != "" {
		demo.Command = a.shellCommand(r.Mode, a.syntax.listFlag)
	} else {
		demo.Command = a.shellCommand(r.Mode) + " && " + a.syntax.show(r.Mode, a.syntax.output)
	}
	output, _, fail, err := a.build(ctx, []byte(demo.Source), a.timeout, func(dir string) *exec.Cmd {
		cmd := proc.Shell(demo.Command)
		cmd.Dir = dir
		return cmd
	})
	switch {
	case err != nil:
		return subject.Demo{}, err
	case fail != nil:
		return subject.Demo{}, fmt.Errorf("`%s`: %s", demo.Command, fail.Text)
	case !bytes.Contains(output, slices.Concat([]byte(cldByte), padding, []byte(pad.after))):
		return subject.Demo{}, errors.New("a file with only this request gives other bytes")
	}
	return demo, nil
}

// shellCommand assembles the source file in the current directory.
func (a *assembler) shellCommand(mode oracle.Mode, moreFlags ...string) string {
	settings, argv := a.commandLine(mode, a.syntax.source, a.syntax.output, moreFlags...)
	var words []string
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		words = append(words, name+"="+shellquote.Join(value))
	}
	return strings.Join(append(words, shellquote.Join(argv...)), " ")
}
