package encoder

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestMarkBytes(t *testing.T) {
	for name, want := range map[string][2]string{
		"ud2":   {"0f0b bb6f000000 646790", "bbde000000 646790 0f0b"},
		"plain": {"bb6f000000 646790", "bbde000000 646790"},
		"msvc":  {"65c60425 6f000000 6f", "65c60425 de000000 de"},
	} {
		form, err := ParseMarkForm(strings.ToUpper(name))
		if err != nil || form.String() != name {
			t.Fatalf("ParseMarkForm(%s) = %v, %v", name, form, err)
		}
		for _, kind := range []MarkKind{MarkStart, MarkEnd} {
			if got := AppendMark(nil, form, kind); !bytes.Equal(got, unhex(want[kind])) {
				t.Errorf("%v %v: got %x", form, kind, got)
			}
		}
	}
	if _, err := ParseMarkForm("gcc"); err == nil {
		t.Error("an unknown form is accepted")
	}
}

func TestFindMarksFindsWhatWasWritten(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	nearMisses := []string{"90", "646790", "65c60425", "65c604256f000000de", "bb6f0000006467c3"}
	for range 5000 {
		var code []byte
		var want []Mark
		for range rng.IntN(8) {
			m := Mark{Offset: len(code), Form: MarkForm(rng.IntN(3)), Kind: MarkKind(rng.IntN(4))}
			// The UD2 between a plain end and a UD2 start would go to the end.
			if n := len(want); n > 0 && want[n-1].Kind == MarkEnd && want[n-1].Form == MarkPlain && m.Kind == MarkStart {
				m.Form = MarkPlain
			}
			switch m.Kind {
			case MarkStart, MarkEnd:
				m.Tag = 111 * uint32(1+m.Kind)
				code = AppendMark(code, m.Form, m.Kind)
			case MarkSSC:
				m.Form, m.Tag = MarkPlain, []uint32{0, 0x906764, 0x2504c665, 0x0b0f006f}[rng.IntN(4)]
				code = AppendSSCMark(code, m.Tag)
			default:
				code = append(code, unhex(nearMisses[rng.IntN(len(nearMisses))])...)
				continue
			}
			m.Length = len(code) - m.Offset
			want = append(want, m)
		}
		if got := FindMarks(code); !slices.Equal(got, want) {
			t.Fatalf("%x: got %+v, want %+v", code, got, want)
		}
	}
}

func TestFindMarksGivesASharedUD2ToTheEnd(t *testing.T) {
	code := AppendMark(AppendMark(nil, MarkUD2, MarkEnd), MarkPlain, MarkStart)
	want := []Mark{{0, 10, MarkEnd, MarkUD2, 222}, {10, 8, MarkStart, MarkPlain, 111}}
	if got := FindMarks(code); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func FuzzFindMarks(f *testing.F) {
	for form := range MarkForm(3) {
		code := AppendMark(AppendSSCMark(AppendMark(nil, form, MarkStart), 7), form, MarkEnd)
		for cut := range code {
			f.Add(code, uint(cut))
		}
	}
	f.Fuzz(func(t *testing.T, code []byte, cut uint) {
		code = code[:cut%uint(len(code)+1)] // what is cut off stays in the capacity
		end := 0
		for _, m := range FindMarks(code) {
			want := AppendSSCMark(nil, m.Tag)
			if m.Kind != MarkSSC {
				want = AppendMark(nil, m.Form, m.Kind)
			}
			if m.Offset < end || m.Offset+m.Length > len(code) || !bytes.Equal(code[m.Offset:][:m.Length], want) {
				t.Fatalf("%x: wrong mark %+v", code, m)
			}
			end = m.Offset + m.Length
		}
	})
}
