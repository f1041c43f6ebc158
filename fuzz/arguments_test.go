package fuzz

import (
	"bytes"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/encoder"
)

// arguments checks that package encoder takes just the modes, names and numbers that it documents.
func arguments(mode encoder.Mode, name string, size, length int) error {
	if err := names(name, size, length); err != nil {
		return err
	}
	known := mode == 16 || mode == 32 || mode == 64
	if nop := []byte{0x90}; encoder.IsNop(nop, mode) != known || (encoder.NopRunLen(nop, mode) == 1) != known {
		return fmt.Errorf("90 is misread in mode %d", mode)
	}
	style, why := encoder.Style(strings.ToLower(name)), ""
	switch {
	case !known:
		why = "unknown mode"
	case !slices.Contains(encoder.Styles(), style):
		why = "unknown style"
	case mode == 64 && style == "lea", mode == 16 && style != "lea" && style != "single":
		why = fmt.Sprint("wrong in ", mode, "-bit mode")
	}
	if e, err := encoder.New(mode, style); (err == nil) != (why == "") || err != nil && !strings.Contains(err.Error(), why) ||
		err == nil && (e.Mode() != mode || e.Style() != style) {
		return fmt.Errorf("New(%d, %q) gives %w; the error should be %q", mode, style, err, why)
	}
	if !known {
		return nil
	}
	e, err := encoder.New(mode, encoder.DefaultStyle(mode))
	if err != nil || (e.Style() == "v8") == (mode == 16) {
		return fmt.Errorf("the default style in mode %d is %s: %w", mode, encoder.DefaultStyle(mode), err)
	}
	return refusals(e, size, length)
}

func names(name string, size, length int) error {
	spelt := func(known string) bool { return strings.EqualFold(known, name) }
	style, err := encoder.ParseStyle(name)
	if (err == nil) != slices.ContainsFunc(encoder.Styles(), func(s encoder.Style) bool { return spelt(string(s)) }) || err == nil && !spelt(style.String()) {
		return fmt.Errorf("ParseStyle(%q) gives %q, %w", name, style, err)
	}
	forms := []string{"ud2", "plain", "msvc"}
	form, err := encoder.ParseMarkForm(name)
	if want := slices.IndexFunc(forms, spelt); (err == nil) != (want >= 0) || err == nil && int(form) != want {
		return fmt.Errorf("ParseMarkForm(%q) gives %v, %w", name, form, err)
	}
	named := func(n int, all []string, kind string) string {
		if n >= 0 && n < len(all) {
			return all[n]
		}
		return fmt.Sprintf("%s(%d)", kind, n)
	}
	if form, kind := encoder.MarkForm(size).String(), encoder.MarkKind(length).String(); form != named(size, forms, "MarkForm") ||
		kind != named(length, []string{"start", "end", "ssc"}, "MarkKind") {
		return fmt.Errorf("the form %d is called %s, and the kind %d %s", size, form, length, kind)
	}
	return nil
}

// refusals checks that each call panics, with its own reason and before it writes, just if its arguments are bad.
func refusals(e *encoder.Encoder, size, length int) error {
	const pos = 5
	power := size > 0 && bits.OnesCount(uint(size)) == 1
	fits := power && length >= 0 && length <= size
	form, kind := encoder.MarkForm(size), encoder.MarkKind(length)
	for _, c := range []struct {
		name  string
		valid bool
		words string
		call  func([]byte)
	}{
		{"AppendNop", length >= 0, "negative length", func(code []byte) { e.AppendNop(code, length) }},
		{"AppendAlign", power, "power of two", func(code []byte) { e.AppendAlign(code, pos, size) }},
		{"AppendTrapAlign", power, "power of two", func(code []byte) { e.AppendTrapAlign(code, pos, size) }},
		{"AppendBundlePad", fits, "is not", func(code []byte) { e.AppendBundlePad(code, pos, size, length) }},
		{"AppendBundleAlignEnd", fits, "is not", func(code []byte) { e.AppendBundleAlignEnd(code, pos, size, length) }},
		{"AppendJCCPad", length >= 0 && length < 32, "not in 0..31", func(code []byte) { e.AppendJCCPad(code, pos, length) }},
		{"AppendIACAStart", e.Mode() != 16, "16-bit", func(code []byte) { e.AppendIACAStart(code) }},
		{"AppendMark", form >= 0 && form <= 2 && kind >= 0 && kind <= 1, "no IACA mark", func(code []byte) { encoder.AppendMark(code, form, kind) }},
	} {
		room := slices.Clone(guard)
		reason := panicOf(func() { c.call(room[:0]) })
		if (reason == "") != c.valid || !c.valid && (!strings.Contains(reason, c.words) || !bytes.Equal(room, guard)) {
			return fmt.Errorf("%s with size %d and length %d panics with %q, and leaves % .8X", c.name, size, length, reason, room)
		}
	}
	return nil
}

func panicOf(call func()) (reason string) {
	defer func() {
		if r := recover(); r != nil {
			reason = fmt.Sprint(r)
		}
	}()
	call()
	return ""
}
