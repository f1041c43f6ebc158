package hextext

import (
	"bytes"
	"go/ast"
	"go/format"
	goparser "go/parser"
	"go/token"
	"go/types"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

func formatAndReadBack(t *testing.T, code []byte, syntax string) string {
	t.Helper()
	text, err := Format(code, syntax)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := ReadAll(strings.NewReader(text), 64); err != nil || !bytes.Equal(got, code) {
		t.Fatalf("%s: %.200q reads back as %.50x, %v", syntax, text, got, err)
	}
	return text
}

func TestFormatReadsBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, syntax := range Syntaxes {
		for n := range 100 {
			for line := range strings.Lines(formatAndReadBack(t, randomCode(rng, n), syntax)) {
				if syntax != "hex" && len(line) > 80 {
					t.Fatalf("%s: long line %q", syntax, line)
				}
			}
		}
	}
	formatAndReadBack(t, make([]byte, MaxLine/2+1), "HEX")
	if _, err := Format(nil, "pascal"); err == nil {
		t.Error("an unknown syntax is accepted")
	}
}

func run(t *testing.T, dir, tool string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, tool), args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", tool, err, &stderr)
	}
	return out
}

func writeSource(t *testing.T, name, text string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestFormatSuitsItsConsumers(t *testing.T) {
	for _, n := range []int{0, 3, 30} {
		code := randomCode(rand.New(rand.NewPCG(4, 4)), n)

		source := "package p\n\n" + formatAndReadBack(t, code, "go")
		files := token.NewFileSet()
		file, err := goparser.ParseFile(files, "", source, 0)
		if err == nil {
			_, err = new(types.Config).Check("p", files, []*ast.File{file}, nil)
		}
		if tidy, _ := format.Source([]byte(source)); err != nil || string(tidy) != source {
			t.Errorf("Go: %v\n%s", err, source)
		}

		dir := writeSource(t, "a.c", formatAndReadBack(t, code, "c"))
		run(t, dir, "gcc", "-std=c89", "-pedantic-errors", "-Wall", "-Werror", "-fsyntax-only", "a.c")

		dir = writeSource(t, "a.asm", formatAndReadBack(t, code, "nasm"))
		run(t, dir, "nasm", "-o", "nasm.bin", "a.asm")
		wantFile(t, filepath.Join(dir, "nasm.bin"), code)

		dir = writeSource(t, "a.s", formatAndReadBack(t, code, "gas"))
		run(t, dir, "as", "-o", "a.o", "a.s")
		run(t, dir, "objcopy", "-O", "binary", "-j", ".text", "a.o", "gas.bin")
		wantFile(t, filepath.Join(dir, "gas.bin"), code)
	}
}

func wantFile(t *testing.T, path string, want []byte) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s holds %x, %v; want %x", filepath.Base(path), got, err, want)
	}
}

// Random bytes bring out nearly every mnemonic and oddity that objdump prints.
func TestReadAllOfObjdumpListings(t *testing.T) {
	code := randomCode(rand.New(rand.NewPCG(5, 5)), 50_000)
	dir := writeSource(t, "a.bin", string(code))
	for _, options := range []string{"x86-64,att", "x86-64,intel", "i386,att,suffix", "i8086,intel"} {
		listing := run(t, dir, "objdump", "-Dz", "-b", "binary", "-m", "i386", "-M", options, "a.bin")
		pasted := strings.NewReplacer("\t", "    ", "\n", "\r\n").Replace(string(listing))
		for _, text := range []string{string(listing), pasted} {
			if got, err := ReadAll(strings.NewReader(text), 64); err != nil || !bytes.Equal(got, code) {
				t.Errorf("%s: got %d bytes, %v; want %d", options, len(got), err, len(code))
			}
		}
	}
}
