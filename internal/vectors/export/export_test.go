package export

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/internal/vectors/seeds"
)

const hostile = "*/ \"\\ ??/\n# RUN: false\n\x1b[31m%s é0"

// sample is the built-in vectors, with hostile text wherever a user may put any.
func sample() []corpus.Vector {
	vectors := slices.Clone(corpus.BuiltIn())
	for i := 0; i < len(vectors); i += 50 {
		vectors[i].Why, vectors[i].Name = hostile, vectors[i].Name+"/../END./RUN"
	}
	return vectors
}

func write(t *testing.T, files Files) string {
	dir := t.TempDir()
	if err := files.Write(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func run(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%.3000s", argv, err, output)
	}
	return string(output)
}

func TestCompilersReadTheHeader(t *testing.T) {
	t.Parallel()
	vectors := sample()
	dir := write(t, Files{"vectors.h": Header(vectors), "main.c": []byte(`#include <stdio.h>
#include "vectors.h"
int main(void) {
    for (size_t i = 0; i < NOPDIFF_VECTOR_COUNT; i++) {
        const struct nopdiff_vector *v = &nopdiff_vectors[i];
        printf("%s %d %zu %s %s ", v->name, v->mode, v->length, v->rule, v->why);
        for (size_t at = 0; at < v->size && !*v->answer; at++) printf("%02x", v->bytes[at]);
        printf(" %s\n", v->items);
    }
}
`)})
	var want strings.Builder
	for _, v := range vectors {
		if v.Kind == corpus.Request && strings.HasPrefix(v.Request, "isnop") {
			v.Bytes = corpus.Hex{}
			_ = v.Bytes.UnmarshalText([]byte(strings.Fields(v.Request)[2]))
		}
		items := ""
		if strings.HasPrefix(v.Request, "layout") {
			items = strings.SplitN(v.Request, " ", 4)[3]
		}
		fmt.Fprintf(&want, "%s %d %d %s %s %s %s\n", v.Name, v.Mode, v.Length, v.Rule, v.Why, v.Bytes, items)
	}
	run(t, dir, testenv.Tool(t, "c++"), "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-x", "c++", "main.c")
	run(t, dir, testenv.Tool(t, "cc"), "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "main.c", "-o", "main")
	if run(t, dir, "./main") != want.String() {
		t.Error("the program does not print the vectors")
	}
}

func TestLitRunsTheTests(t *testing.T) {
	t.Parallel()
	// Debian keeps lit and FileCheck off the PATH.
	prefix, err := exec.Command(testenv.Tool(t, "llvm-config"), "--prefix").Output()
	if err != nil {
		t.Fatal(err)
	}
	llvm := strings.TrimSpace(string(prefix))
	testenv.Tool(t, llvm+"/bin/FileCheck")
	lit := []string{testenv.Tool(t, "python3"), llvm + "/build/utils/lit/lit.py", "--path", llvm + "/bin", "-sv", "."}
	files := Lit(sample())
	if output := run(t, write(t, files), lit...); !strings.Contains(output, fmt.Sprint("Passed: ", len(files)-1)) || len(files) < 30 {
		t.Errorf("%d files:\n%s", len(files), output)
	}

	// Each sort of test can fail.
	wrong := []corpus.Vector{
		{Name: "a", Kind: corpus.Style, Mode: 64, Style: "llvm10", Request: "nop 64 2", Length: 2, Bytes: []byte{0x90, 0x90}},
		{Name: "b", Kind: corpus.Request, Mode: 64, Request: "align 64 16 1", Length: 14},
		{Name: "c", Kind: corpus.Encoding, Mode: 64, Bytes: []byte{0x0f, 0x1f, 0x40}, Length: 3},
	}
	files = Lit(append(wrong, corpus.Vector{Name: "d", Kind: corpus.Request, Mode: 64, Request: "layout 64 0 jmp:0 label:0 op:f8 op:fc"}))
	files["layout-64.s"] = bytes.Replace(files["layout-64.s"], []byte(`jmp "label/d/0"`), []byte(`jmp "label/d/0"+1`), 1)
	cmd := exec.Command(lit[0], lit[1:]...)
	cmd.Dir = write(t, files)
	if output, _ := cmd.CombinedOutput(); !bytes.Contains(output, []byte("Failed: 4")) {
		t.Errorf("%s", output)
	}
}

func TestLibFuzzerReadsTheZips(t *testing.T) {
	t.Parallel()
	zips := SeedZips(sample())
	data := zips["x86_64_seed_corpus.zip"]
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	dir := write(t, Files{"seeds.zip": data, "target.c": []byte(`#include <stdio.h>
#include <string.h>
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {
    if (size == 4 && !memcmp(data, "\xf0\x0f\x1f\x00", 4)) puts("met the locked NOP");
    return 0;
}
`)})
	run(t, dir, testenv.Tool(t, "python3"), "-m", "zipfile", "-e", "seeds.zip", "seeds")
	run(t, dir, testenv.Tool(t, "clang"), "-fsanitize=fuzzer", "target.c", "-o", "target")
	output := run(t, dir, "./target", "-runs=0", "seeds")
	if !strings.Contains(output, fmt.Sprint("seed corpus: files: ", len(archive.File))) || !strings.Contains(output, "met the locked NOP") {
		t.Error(output)
	}
}

func TestEachNativeTargetHasAZipOfPackedSeeds(t *testing.T) {
	zips := SeedZips(corpus.BuiltIn())
	for _, target := range append(fuzzcase.Targets(), seeds.KitTarget) {
		if zips[target+"_seed_corpus.zip"] == nil {
			t.Errorf("%s has no seeds", target)
		}
	}
	// The entries are stored, not compressed: mode, style, then the length in four bytes.
	one := SeedZips([]corpus.Vector{{Kind: corpus.Request, Mode: 32, Request: "nop 32 4660"}})
	if data := one["FuzzNop_seed_corpus.zip"]; !bytes.Contains(data, []byte{1, 0, 0, 0, 0x12, 0x34}) {
		t.Errorf("%x", data)
	}
}

func TestGoTestRunsTheSeeds(t *testing.T) {
	t.Parallel()
	var vectors []corpus.Vector
	for i, v := range sample() {
		if i%10 == 0 || v.Kind == corpus.Mark {
			vectors = append(vectors, v)
		}
	}
	files, dir := GoSeeds(vectors), t.TempDir()
	if err := files.Write(filepath.Join(dir, "testdata", "fuzz")); err != nil {
		t.Fatal(err)
	}
	here, _ := os.Getwd()
	run(t, here, testenv.Tool(t, "go"), "test", "-c", "-o", filepath.Join(dir, "fuzz.test"), "../../../fuzz")
	output := run(t, dir, "./fuzz.test", "-test.v", "-test.run", "^Fuzz/^[0-9a-f]{16}$")
	for name := range files {
		if !strings.HasPrefix(name, seeds.KitTarget) && !strings.Contains(output, "--- PASS: "+name) {
			t.Errorf("%s did not pass", name)
		}
	}
}
