package hextext

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

// parse reads the first input of a line.
func parse(dst, line []byte) ([]byte, error) {
	out, err := (&Chunk{Text: line, FirstLine: 1}).Cut(dst, 64)
	if err != nil {
		return dst, err
	}
	return out, nil
}

var accepted = map[string][]string{
	"0f1f00": {
		"0f1f00", "0F 1F 00", "0x0f1f00", "0X0F1F00", "0f1f 00", "0x0f, 0x1f, 0x00", "0x0f 0x1f 0x00", "0f,1f,00",
		"{0xf, 0x1f, 0x0}", "{0x0f, 0x1f, 0};", "[0x0f,0x1f,0x00]", "[0f 1f 00]", "0Fh 1Fh 00h",
		`\x0f\x1f\x00`, `"\x0f\x1f\x00"`, `b'\x0f\x1f\x00'`, `"\x0f" "\x1f\x00" \`, `"0f 1f 00"`, "`0f1f00`", `["0f", "1f", "00"]`,
		"db 0x0f, 0x1f, 0", "DB 0Fh, 1Fh, 00h", "db 15, 31, 0 ; 90", "db 015,031,0",
		".byte 15,31,0", "\t.byte\t017, 037, 0 # 90",
		"0f:1f:00", "0F-1F-00", "0f\t1f\t00", "0f 1f 00 ; a nop",
		"0f\u00a01f\u00a000", "\ufeff0f1f00", "0f1f00\r", "  0f1f00  ", "0f1f00 # 90", "0f1f00// 90", "0f /* 90 */ 1f 00",
		"  401000:\t0f 1f 00             \tnopl   (%rax)", "       a: 0f 1f 00      \tnopl\t(%rax)", "10: 0f 1f 00 nopl (%rax)",
		"  12:\t0f 1f 00 ", "4:\u00a00f\u00a01f\u00a000\u00a0\u00a0nopl", "=> 0x0000000000401000 <main+4>:\t0f 1f 00\tnopl   (%rax)",
		"\tnopl\t(%rax)     # encoding: [0x0f,0x1f,0x00]", "# encoding: [0x0f,0x1f,0x00]", "nopl (%rax) ## encoding: [0x0f,0x1f,0x00]",
		"static const uint8_t pad[3] = {0x0f, 0x1f, 0x00};", "pad := []byte{0x0f, 0x1f, 0x00}", "[]byte{0x0f, 0x1f, 0x00},",
		"let pad: [u8; 3] = [0x0f, 0x1f, 0x00];", "vec![0x0f, 0x1f, 0x00]", `bytes.fromhex("0f1f00")`, `char *s = "\x0f\x1f\x00";`,
	},
	"01c0":           {"7:\t01 c0   \tadd    %eax,%eax", "7: 01 c0 add eax,eax", "01 c0 ; add eax, eax"},
	"d8c1":           {"9:\td8 c1   \tfadd   %st(1),%st", "9: d8 c1 fadd"},
	"fec8":           {"ab: fe c8 dec al", "ab: fe c8 decb %al"},
	"dbe3":           {"db e3", "DB E3 # fninit", "a:\tdb e3   \tfninit"},
	"db4508":         {"db 45 08", "0:\tdb 45 08 \tfildl 8(%rbp)", "c:\tdb 45 08 \tfildl 8(%rbp)"},
	"db00":           {"db00", "c:\tdb 00   \tfildl (%rax)", "10:\tdb 00"},
	"db":             {"db", "db # x87", "f:\tdb       \t.byte 0xdb"},
	"31c00f1f4000c3": {"31c0 0f1f4000 c3", "31c00f1f4000 c3", "31 c0 0f 1f 4000 c3"},
	"fadd":           {"fadd"},
	"6690":           {"66 90", "66, 90", "66:90", "db 102, 144", ".byte 102, -112"},
	"ff":             {"0FFh", "db 0FFh", "db 255", "0:\tff    \t(bad)"},
	"": {
		"", " \t\r", "# 90", "// 90", "; 90", "/* 90 */", "# encoding: utf-8", "# nop # encoding: [0x90]", "{", "};", "f:", "main:", "\t.text",
		"0000000000000000 <f>:", "a.o:     file format elf64-x86-64", "Disassembly of\u00a0section .text:",
		"\t\t\t16: R_X86_64_PLT32\tg-0x4", "unsigned int pad_len = 3;", "const unsigned char pad[] =", `""`,
	},
}

var refused = []struct {
	line   string
	column int
	cause  string
}{
	{"00401000 0f 1f 00", 1, "may be an address"},
	{"401000 90", 1, "may be an address"},
	{"  004010A0\u00a00F1F00", 3, "may be an address"},
	{"10a0 0f 1f 00 # nopl", 1, "may be an address"},
	{"55d0c0a01000 0f 1f 00", 1, "may be an address"},
	{"ffffffff81000000 90", 1, "may be an address"},
	{"0x10 <f>:\t15", 13, "in a dump"},
	{"a.o:     file format elf32-i386", 1, "give --mode 32"},
	{"0f;1f;00", 3, "comment or separate"},
	{"*", 1, "od -v"},
	{"0f1f0", 1, "odd count"},
	{"0f 1f 0", 7, "odd count"},
	{"f 1f", 1, "odd count"},
	{"0x0f1f0", 1, "odd count"},
	{"0f\u00a01g", 4, `"1g" is not hex`},
	{"0x", 1, "not hex"},
	{"90 nop", 4, "not hex"},
	{"90 \x1b[2J", 4, `"\x1b" is not hex`},
	{"90 \u202e", 4, `"\u202e" is not hex`},
	{"0x100", 1, "over 255"},
	{"{0x0f1f}", 2, "over 255"},
	{"0x90, 0x0f1f", 7, "over 255"},
	{"[15, 31]", 2, "decimal or hex"},
	{"[15 31 0]", 2, "decimal or hex"},
	{"0x0f, 31", 7, "decimal or hex"},
	{"[144]", 2, "decimal"},
	{"{'0'}", 3, "odd count"},
	{"0x10-0x01", 5, "not hex"},
	{"{-70}", 2, "not hex"},
	{"1000:90", 5, "not hex"},
	{"0f ; 1f", 4, "comment or separate"},
	{"de c1\tfadd", 7, "mnemonic"},
	{`\x0f1f`, 1, "exactly two"},
	{`\xf`, 1, "exactly two"},
	{`66\x90`, 1, "hex or text"},
	{`b'ff\x90'`, 3, "not a \\x escape"},
	{`"\x90#"`, 6, "not a \\x escape"},
	{`"90`, 1, "quote does not end"},
	{"90 /* 90", 9, "comment does not end"},
	{"db 90", 1, "two hex bytes or one decimal"},
	{"db 256", 4, "over 255"},
	{"db 1, 0f", 7, "not a number"},
	{".byte 08", 7, "not a number"},
	{".byte -129", 8, "under -128"},
	{".byte 1+2", 8, "comma"},
	{".byte 1; nop", 8, "comma"},
	{"7:\tfadd   %st(1),%st", 4, "in a dump"},
	{"00000000: 0f1f 0090  ....", 11, "in a dump"},
	{"0: 0f 1f 0", 10, "in a dump"},
	{"0: 0f 1f c", 10, "in a dump"},
	{"0: 0f 1f  00", 11, "in a dump"},
	{"0: 0f,1f", 4, "in a dump"},
	{"\t...", 2, "objdump -z"},
	{"callq g # encoding: [0xe8,A,A,A,A]", 21, "fixup"},
	{strings.Repeat("z", 1000), 1, `z" is not hex`},
}

// prefixes gives a dst with room, for the fast path, and one without.
func prefixes() [][]byte { return [][]byte{append(make([]byte, 0, 256), 0xaa), {0xaa}} }

func TestParseAccepts(t *testing.T) {
	for want, lines := range accepted {
		for _, line := range lines {
			for _, dst := range prefixes() {
				if got, err := parse(dst, []byte(line)); err != nil || hex.EncodeToString(got) != "aa"+want {
					t.Errorf("Parse(aa, %q) = %x, %v; want aa%s", line, got, err, want)
				}
			}
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range refused {
		for _, dst := range prefixes() {
			got, err := parse(dst, []byte(c.line))
			e, ok := errors.AsType[*Error](err)
			if !ok || e.Column != c.column || !strings.Contains(e.Cause, c.cause) || len(got) != 1 {
				t.Errorf("Parse(aa, %q) = %x, %v; want column %d: %s", c.line, got, err, c.column, c.cause)
			}
		}
	}
}

func TestPlainPathAgreesWithEncodingHex(t *testing.T) {
	for length := range 35 {
		for at := range length {
			for c := range 256 {
				line := []byte("0123456789abcdefABCDEF9f8e7d6c5b4a3"[:length])
				line[at] = byte(c)
				if at == 2 && length == 5 {
					continue // two pairs and a separator
				}
				want, err := hex.DecodeString(string(line))
				if got, ok := appendPlain(make([]byte, 0, 20), line); ok != (err == nil) || ok && !bytes.Equal(got, want) {
					t.Fatalf("appendPlain(%q) = %x, %v; want %x, %v", line, got, ok, want, err)
				}
			}
		}
	}
}

func randomCode(rng *rand.Rand, n int) []byte {
	code := make([]byte, n)
	for i := range code {
		code[i] = byte(rng.Uint32())
	}
	return code
}

func TestRandomCodeInEveryForm(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	forms := []struct{ before, item, between, after string }{
		{"", "%02x", "", ""}, {"0x", "%02X", "", ""}, {"", "%02x", " ", ""}, {"", "%02X", "-", ""}, {"", "%02x", ":", ""},
		{"{", "%#x", ", ", "}"}, {`"`, `\x%02x`, "", `"`}, {".byte ", "%d", ",", ""}, {"db ", "0%Xh", ", ", ""},
		{"  be:\t", "%02x", " ", "  \tfadd %st(1)"},
	}
	for range 5000 {
		code := randomCode(rng, 1+rng.IntN(16))
		if rng.IntN(4) == 0 {
			code[0] = 0xdb
		}
		for _, f := range forms {
			items := make([]string, len(code))
			for i, b := range code {
				items[i] = fmt.Sprintf(f.item, b)
			}
			line := f.before + strings.Join(items, f.between) + f.after
			if len(line) == len("db 90") && strings.HasPrefix(line, "db ") && all([]byte(line[3:]), isDigit) {
				continue // has two readings
			}
			if got, err := parse(make([]byte, 0, rng.IntN(32)), []byte(line)); err != nil || !bytes.Equal(got, code) {
				t.Fatalf("Parse(%q) = %x, %v; want %x", line, got, err, code)
			}
		}
	}
}

var commonLines = []struct{ name, line string }{
	{"plain", "6666666666662e0f1f840000000000"},
	{"short", "0f1f00"},
	{"spaced", "66 66 66 66 66 66 2e 0f 1f 84 00 00 00 00 00"},
	{"array", "{0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00}"},
	{"directive", ".byte 102, 15, 31, 68, 0, 0"},
	{"objdump", "  401000:\t66 0f 1f 44 00 00    \tnopw   0x0(%rax,%rax,1)"},
}

func TestParseDoesNotAllocate(t *testing.T) {
	dst := make([]byte, 0, 15)
	for _, c := range commonLines {
		line := []byte(c.line)
		if n := testing.AllocsPerRun(10, func() { _, _ = parse(dst, line) }); n != 0 {
			t.Errorf("%s: %v allocations", c.name, n)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for _, c := range commonLines {
		b.Run(c.name, func(b *testing.B) {
			dst, line := make([]byte, 0, 15), []byte(c.line)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := parse(dst, line); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	for _, lines := range accepted {
		for _, line := range lines {
			f.Add([]byte(line))
		}
	}
	for _, c := range refused {
		f.Add([]byte(c.line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		got, err := parse(nil, line)
		fast, fastErr := parse(make([]byte, 0, len(line)), line)
		if !bytes.Equal(got, fast) || fmt.Sprint(err) != fmt.Sprint(fastErr) {
			t.Fatalf("without room: %x, %v; with room: %x, %v", got, err, fast, fastErr)
		}
		if want, hexErr := hex.DecodeString(string(line)); hexErr == nil && (err != nil || !bytes.Equal(got, want)) {
			t.Fatalf("got %x, %v; want %x", got, err, want)
		}
		if err == nil {
			return
		}
		e, ok := errors.AsType[*Error](err)
		if !ok || len(got) != 0 || e.Column < 1 || e.Column > utf8.RuneCount(line)+1 {
			t.Fatalf("got %x, %v", got, err)
		}
		if len(e.Cause) > 300 || strings.ContainsFunc(e.Cause, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Fatalf("unsafe message %q", e.Cause)
		}
	})
}
