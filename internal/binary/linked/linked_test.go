package linked

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/link"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

// library has 70 pointers to itself, more than one word of packed relocations holds, and one to another module.
func library(t testing.TB, flags ...string) []byte {
	dir := t.TempDir()
	as := exec.Command(testenv.Tool(t, "as"), "--64", "-o", "a.o")
	as.Stdin = strings.NewReader(".data; .p2align 3; here: .rept 70; .quad here; .endr; .quad there+8\n")
	ld := exec.Command(testenv.Tool(t, "ld.lld"), append([]string{"-shared", "a.o", "-o", "a"}, flags...)...)
	for _, cmd := range []*exec.Cmd{as, ld} {
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	content, err := os.ReadFile(filepath.Join(dir, "a"))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestEachFormatOfRelocationsReadsTheSame(t *testing.T) {
	for _, flag := range []string{"-zrela", "-zrel", "--pack-dyn-relocs=relr"} { //nolint:misspell // ELF's name
		file, err := Read(library(t, flag))
		if err != nil {
			t.Fatal(flag, err)
		}
		here := file.Symbols["here"]
		want := []link.Relocation{{Address: here + 8*70, Target: link.Target{Name: "there", Undefined: true, Public: true}, Addend: 8}}
		for i := range uint64(70) {
			want = append(want, link.Relocation{Address: here + 8*i, Addend: here})
		}
		if len(file.Relocations) != len(want) || slices.ContainsFunc(want, func(r link.Relocation) bool { return !slices.Contains(file.Relocations, r) }) {
			t.Errorf("%s: %+v", flag, file.Relocations)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(library(f, "--pack-dyn-relocs=relr"))
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := Read(content)
		if err != nil {
			return
		}
		if _, err := link.Load(file, link.Shared, false); err != nil && !strings.Contains(err.Error(), "outside") {
			t.Error(err)
		}
	})
}
