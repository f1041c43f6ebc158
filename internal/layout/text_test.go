package layout

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
)

var requests = map[string]Request{
	"nop 64 3":                         {Op: Nop, Mode: 64, Length: 3},
	"nop 16 1048576":                   {Op: Nop, Mode: 16, Length: MaxLength},
	"align 64 16 18446744073709551615": {Op: Align, Mode: 64, Boundary: 16, Pos: 1<<64 - 1},
	"trap 32 1 7":                      {Op: Trap, Mode: 32, Boundary: 1, Pos: 7},
	"bundle 32 32 30 32":               {Op: Bundle, Mode: 32, Boundary: 32, Pos: 30, Length: 32},
	"bundle-end 64 16 3 0":             {Op: BundleEnd, Mode: 64, Boundary: 16, Pos: 3},
	"iaca-start 32":                    {Op: IACAStart, Mode: 32},
	"iaca-end 64":                      {Op: IACAEnd, Mode: 64},
	"isnop 64 0f1f00":                  {Op: IsNop, Mode: 64, Code: "\x0f\x1f\x00"},
	"jcc 64 30 6":                      {Op: JCC, Mode: 64, Pos: 30, Length: 6},
}

func TestRequests(t *testing.T) {
	for text, want := range requests {
		if got := string(AppendRequest(nil, want)); got != text {
			t.Errorf("wrote %q, want %q", got, text)
		}
		for _, form := range []string{text, " " + strings.ToUpper(strings.ReplaceAll(text, " ", " \t")) + "\r\n"} {
			if got, err := ParseRequest(form); err != nil || !got.Equal(want) {
				t.Errorf("%q: got %+v, %v", form, got, err)
			}
		}
	}
}

func TestBadRequests(t *testing.T) {
	for text, want := range map[string]string{
		"":                  "unknown operation",
		"pad 64 3":          `unknown operation "pad"`,
		"nop":               `want "nop MODE N"`,
		"nop 64 3 4":        `want "nop MODE N"`,
		"bundle 64 32 1":    `want "bundle MODE SIZE POS LEN"`,
		"nop 8 3":           "MODE is",
		"nop 64 -1":         "N is",
		"nop 64 0x10":       "N is",
		"nop 64 1048577":    "from 0 to 1048576",
		"align 64 0 0":      "power of two",
		"trap 64 24 0":      "power of two",
		"bundle 64 16 0 17": "does not fit",
		"jcc 64 0 32":       "LEN is 32",
		"isnop 64 909":      "HEX is",
	} {
		if _, err := ParseRequest(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

var replies = map[string]Reply{
	"0f1f00":        {Code: []byte{0x0f, 0x1f, 0}},
	"-":             {},
	"yes":           {Status: Yes},
	"no":            {Status: No},
	"skip":          {Status: Skip},
	"error":         {Status: Error},
	"error 1 + 1 ?": {Status: Error, Text: "1 + 1 ?"},
}

func TestRepliesToDecode(t *testing.T) {
	for text, want := range map[string]Reply{
		"10": {Status: Sized, Length: 10}, "3 nop": {Status: Inert, Length: 3}, "255 effect": {Status: Active, Length: 255},
		"invalid": {Status: Invalid}, "skip": {Status: Skip}, "0f1f00": {Code: []byte{0x0f, 0x1f, 0}},
	} {
		if got, err := ParseReply(Decode, strings.ToUpper(text)+"\r"); err != nil || !reflect.DeepEqual(got, want) || string(AppendReply(nil, got)) != text {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	if got, _ := ParseReply(Decode, "257"); got.Length != 255 {
		t.Errorf("257 wraps to %d", got.Length)
	}
	for _, text := range []string{"", "-1", "nop", "1 pause", "1 nop nop", "invalid 1", "1.0"} {
		if got, err := ParseReply(Decode, text); !errors.Is(err, errDecoding) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestReplies(t *testing.T) {
	for text, want := range replies {
		if got := string(AppendReply(nil, want)); got != text {
			t.Errorf("wrote %q, want %q", got, text)
		}
		if got, err := ParseReply(Nop, strings.ToUpper(text)+"\r"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "9", "0x90", "66 90", "yes sir", "--", "errors", "invalid"} {
		if got, err := ParseReply(Nop, text); err == nil {
			t.Errorf("%q: got %+v", text, got)
		}
	}
	if got := AppendReply(nil, Reply{Status: Crash, Text: "two\r\nlines"}); string(got) != "error two lines" {
		t.Errorf("got %q", got)
	}
}

var nops = bytes.Repeat([]byte{0x90}, MaxLength)

func singleNops(r Request) Reply { return Reply{Code: nops[:r.Length]} }

func TestServe(t *testing.T) {
	var out strings.Builder
	in := "\ufeff1 NOP 64 2\r\n\r\n \n2 pad 64\n3 nop 64\n4\n5 nop 32 0"
	want := "1 9090\n2 skip\n3 error want \"nop MODE N\"\n4 error no operation follows the ID\n5 -\n"
	if err := Serve(strings.NewReader(in), &out, singleNops); err != nil || out.String() != want {
		t.Errorf("got %q, %v", out.String(), err)
	}
	out.Reset()
	err := Serve(strings.NewReader("1 nop 64 1\n"+strings.Repeat("9", MaxLine+1)), &out, singleNops)
	if err == nil || !strings.Contains(err.Error(), "line 2 is longer") || out.String() != "1 90\n" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestServeRepliesBeforeItsInputEnds(t *testing.T) {
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	done := make(chan error)
	go func() { done <- Serve(in, out, singleNops) }()
	_, _ = io.WriteString(toServer, "7 nop 64 1\n")
	if line, err := bufio.NewReader(fromServer).ReadString('\n'); line != "7 90\n" {
		t.Errorf("got %q, %v", line, err)
	}
	fromServer.Close()
	_, _ = io.WriteString(toServer, "8 nop 64 1\n")
	if err := <-done; !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("after its output was closed: %v", err)
	}
}

func FuzzParseRequest(f *testing.F) {
	for text := range requests {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := ParseRequest(text); err == nil {
			if again, err := ParseRequest(string(AppendRequest(nil, r))); err != nil || !again.Equal(r) {
				t.Errorf("%+v came back as %+v, %v", r, again, err)
			}
		}
	})
}

func FuzzParseReply(f *testing.F) {
	for text := range replies {
		f.Add("1 "+text, false)
	}
	f.Add("1 12 nop", true)
	f.Fuzz(func(t *testing.T, line string, decodes bool) {
		_, text, _ := CutID(Trim(line))
		op := map[bool]Op{true: Decode}[decodes]
		if r, err := ParseReply(op, text); err == nil {
			written := AppendReply(nil, r)
			again, err := ParseReply(op, string(written))
			if err != nil || again.Status != r.Status || again.Length != r.Length || !bytes.Equal(again.Code, r.Code) || bytes.ContainsAny(written, "\r\n") {
				t.Errorf("%+v came back from %q as %+v, %v", r, written, again, err)
			}
		}
	})
}

func BenchmarkServeMillionLines(b *testing.B) {
	in := strings.Repeat("123456 nop 64 11\n123457 bundle 64 32 4294967290 7\n", 500_000)
	for b.Loop() {
		if err := Serve(strings.NewReader(in), io.Discard, singleNops); err != nil {
			b.Fatal(err)
		}
	}
}
