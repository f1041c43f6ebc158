package hextext

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

// readLines returns every line of r, and fails if their numbers skip.
func readLines(t *testing.T, r io.Reader, bufSize int) ([]string, error) {
	t.Helper()
	var lines []string
	for reader, buf := NewReader(r), make([]byte, bufSize); ; {
		chunk, err := reader.Next(buf)
		if errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return lines, err
		}
		for len(chunk.Text) > 0 {
			line, number := chunk.cutLine()
			lines = append(lines, string(line))
			if number != len(lines) {
				t.Fatalf("line %d has number %d", len(lines), number)
			}
		}
		clear(buf) // the reader must not depend on it
	}
}

func TestReaderGivesTheSameLinesHoweverStored(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	encoders := []func(string) (string, error){
		unicode.UTF8.NewEncoder().String,
		unicode.UTF8BOM.NewEncoder().String,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String,
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String,
	}
	deliveries := []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader, func(r io.Reader) io.Reader { return r }}
	for range 1000 {
		var want []string
		for range rng.IntN(12) {
			want = append(want, strings.Repeat("90\u00a0", rng.IntN(4)))
		}
		want = append(want, "c3")
		end := []string{"\n", "\r\n", "\r"}[rng.IntN(3)]
		text, err := encoders[rng.IntN(4)](strings.Join(want, end) + strings.Repeat(end, rng.IntN(2)))
		if err != nil {
			t.Fatal(err)
		}
		got, err := readLines(t, deliveries[rng.IntN(4)](strings.NewReader(text)), rng.IntN(40))
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

// pieces is a pipe: each Read gives one piece, and a further one would block.
type pieces struct {
	t    *testing.T
	next string
}

func (p *pieces) Read(buf []byte) (int, error) {
	if p.next == "" {
		p.t.Fatal("Next waits for input although it has a whole line")
	}
	n := copy(buf, p.next)
	p.next = p.next[n:]
	return n, nil
}

func TestReaderDoesNotWaitToFillUp(t *testing.T) {
	for _, bom := range []string{"", "\ufeff"} {
		pipe := &pieces{t: t}
		r, buf := NewReader(pipe), make([]byte, 1024)
		for _, step := range [][2]string{{bom + "\n", "\n"}, {"90\n66", "90\n"}, {"90\r", "6690\n"}, {"\nc3\r\n", "c3\n"}} {
			pipe.next = step[0]
			if chunk, err := r.Next(buf); err != nil || string(chunk.Text) != step[1] {
				t.Fatalf("after %q: got %q, %v", step[0], chunk.Text, err)
			}
		}
	}
}

func TestReaderFillsTheCallersBuffer(t *testing.T) {
	for _, bom := range []string{"", "\ufeff"} {
		buf := make([]byte, 0, 100_000)
		chunk, err := NewReader(strings.NewReader(bom + strings.Repeat("90\n", 100_000))).Next(buf)
		if err != nil || len(chunk.Text) < cap(buf)*9/10 || &chunk.Text[0] != &buf[:1][0] {
			t.Errorf("BOM %q: got %d bytes, %v", bom, len(chunk.Text), err)
		}
	}
}

func TestReaderLineLimit(t *testing.T) {
	for _, bufSize := range []int{0, 3 * MaxLine} {
		longest := "90\n" + strings.Repeat("9", MaxLine)
		if lines, err := readLines(t, strings.NewReader(longest+"\r\nc3"), bufSize); err != nil || len(lines) != 3 {
			t.Errorf("at the limit: %d lines, %v", len(lines), err)
		}
		src := strings.NewReader(longest + "9\n" + longest)
		lines, err := readLines(t, src, bufSize)
		if len(lines) != 1 || !strings.HasPrefix(fmt.Sprint(err), "line 2,") || src.Len() < MaxLine {
			t.Errorf("past the limit: %d lines, %v, %d bytes unread", len(lines), err, src.Len())
		}
	}
}

func TestReaderDropsALineCutByAnError(t *testing.T) {
	lines, err := readLines(t, io.MultiReader(strings.NewReader("90\n66"), iotest.ErrReader(io.ErrClosedPipe)), 64)
	if !slices.Equal(lines, []string{"90"}) || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %q, %v", lines, err)
	}
}

var documents = []struct{ text, want string }{
	{"", ""},
	{"90\r\n\r\n# c3\r\n66 90", "906690"},
	{"/* 90\n90 */\nstatic const unsigned char pad[] =\n{\n  0x66, 0x90, // two\n  0, 0\n};\n", "66900000"},
	{"char pad[] =\n  \"\\x66\"\n  \"\\x90\";\n", "6690"},
	{"\t.text\nf:\n\tnop   # encoding: [0x90]\n\tretq  # encoding: [0xc3]\n", "90c3"},
	{"0: 90  nop\n10: c3  ret\n", "line 2, column 1: the address does not follow"},
	{"10b8 8d7600\n\n10bb c3\n", `line 3, column 1: "10bb" may be an address`},
	{"31c0 8d7600\n31c9 c3\n", "31c08d760031c9c3"},
	{"90\n0f 1\n", `line 2, column 4: "1" has an odd count of hex digits`},
	{"char pad[] = {\n15\n};", `line 2, column 1: "15" may be decimal or hex`},
	{"\nchar pad[] = {\n0x90,\n", "line 2, column 1: a bracket or comment"},
}

func TestReadAll(t *testing.T) {
	for _, d := range documents {
		code, err := ReadAll(strings.NewReader(d.text), 64)
		if err == nil && fmt.Sprintf("%x", code) != d.want || err != nil && (d.want == "" || !strings.HasPrefix(err.Error(), d.want)) {
			t.Errorf("ReadAll(%q) = %x, %v; want %s", d.text, code, err, d.want)
		}
	}
}

func FuzzReadAll(f *testing.F) {
	for _, d := range documents {
		f.Add([]byte(d.text))
	}
	f.Add([]byte("\xff\xfe9\x000\x00\r\x00"))
	f.Fuzz(func(t *testing.T, text []byte) {
		code, err := ReadAll(bytes.NewReader(text), 64)
		slow, slowErr := ReadAll(iotest.OneByteReader(bytes.NewReader(text)), 64)
		if !bytes.Equal(code, slow) || fmt.Sprint(err) != fmt.Sprint(slowErr) {
			t.Fatalf("at once: %x, %v; byte by byte: %x, %v", code, err, slow, slowErr)
		}
		for _, syntax := range Syntaxes {
			formatAndReadBack(t, text, syntax)
		}
	})
}

func BenchmarkReader(b *testing.B) {
	const lines = 100_000
	for name, end := range map[string]string{"LF": "\n", "CRLF": "\r\n"} {
		b.Run(name, func(b *testing.B) {
			text := strings.Repeat(commonLines[0].line+end, lines)
			buf, dst := make([]byte, 256<<10), make([]byte, 0, 15)
			for b.Loop() {
				r := NewReader(strings.NewReader(text))
				for chunk, err := r.Next(buf); err == nil; chunk, err = r.Next(buf) {
					for len(chunk.Text) > 0 {
						if _, err := chunk.Cut(dst, 64); err != nil {
							b.Fatal(err)
						}
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*lines), "ns/line")
		})
	}
}

func TestAWrappedInstructionIsOneInputWhereverTheChunkEnds(t *testing.T) {
	const listing = "0:\t90 \tnop\n1:\t66 2e 0f 1f \tcs nopw 0x0(%rax,%rax,1)\n5:\t84 00 00 00 \n9:\t00 00 \nb:\tc3 \tret\n"
	for size := range len(listing) {
		var got []string
		r := NewReader(iotest.HalfReader(strings.NewReader(listing)))
		for chunk, err := r.Next(make([]byte, size)); err == nil; chunk, err = r.Next(make([]byte, size)) {
			for len(chunk.Text) > 0 {
				code, err := chunk.Cut(nil, 64)
				got = append(got, fmt.Sprintf("%x %v", code, err))
			}
		}
		if want := []string{"90 <nil>", "662e0f1f840000000000 <nil>", "c3 <nil>"}; !slices.Equal(got, want) {
			t.Fatalf("in chunks of %d: got %q", size, got)
		}
	}
}
