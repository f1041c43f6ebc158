package scan

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/binary/codemap"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/safefile"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A region is the code between a start mark and its end mark.
type region struct {
	report.Place
	mode oracle.Mode
	code []byte
}

var unsafeInFileName = regexp.MustCompile(`[^\pL\pN._+-]+`)

// extract writes each region into dir as NAME.N.bin and NAME.N.s, and returns what went wrong.
func extract(dir string, regions []region, disassembler oracle.Oracle) (failures []string) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return []string{"--extract: " + err.Error()}
	}
	slices.SortStableFunc(regions, func(a, b region) int { return cmp.Compare(a.File, b.File) })
	counts := map[string]int{}
	for _, r := range regions {
		const longestName = 48 // characters
		name := unsafeInFileName.ReplaceAllString(fmt.Sprintf("%.*s", longestName, filepath.Base(r.File)), "_")
		counts[name]++
		stem := filepath.Join(dir, fmt.Sprint(name, ".", counts[name]))
		err := safefile.Write(stem+".bin", r.code)
		if err == nil {
			err = r.writeAssembly(stem+".s", disassembler)
		}
		if err != nil {
			failures = append(failures, fmt.Sprintf("%s: extracting the region at %#x: %v", r.File, r.Address, err))
		}
	}
	return failures
}

// writeAssembly takes LLVM's own disassembly, which is what llvm-mca reads best.
func (r region) writeAssembly(path string, llvm oracle.Oracle) error {
	if llvm == nil {
		return errors.New("the text for llvm-mca needs the llvm oracle: see `diffrun oracles`")
	}
	texts := make([]string, len(r.code)) // by offset
	targets := map[uint64]bool{}
	for at := 0; at < len(r.code); {
		in, address := model.Decode(r.code[at:], r.mode), r.Address+uint64(at)
		text := llvm.Describe(r.mode, r.code[at:at+int(in.Length)])
		if in.Length == 0 || text == "" {
			return fmt.Errorf("LLVM knows no instruction at %#x, so only the bytes were written", address)
		}
		isXBEGIN := in.Is(0, 0xc7) && in.ModRM == 0xf8 && in.Length-in.ImmAt == 4
		if isXBEGIN {
			in.Disp = int32(binary.LittleEndian.Uint32(r.code[at+int(in.ImmAt):]))
		}
		if isXBEGIN || codemap.IsDirect(in.Flow()) {
			// LLVM writes a distance, and in Intel's syntax reads only a label.
			target := address + uint64(int64(in.Length)+int64(in.Disp))
			text, targets[target] = fmt.Sprintf("%sat_%x", text[:strings.LastIndexByte(text, ' ')+1], target), true
		}
		texts[at] = "\t" + text + "\n"
		at += int(in.Length)
	}
	source := fmt.Appendf(nil, "# %q, section %q, address %#x\n.intel_syntax noprefix\n.code%d\n# LLVM-MCA-BEGIN\n", r.File, r.Section, r.Address, r.mode)
	for at, text := range texts {
		if address := r.Address + uint64(at); targets[address] && text != "" {
			source = fmt.Appendf(source, "at_%x:\n", address)
		}
		source = append(source, text...)
	}
	return safefile.Write(path, append(source, "# LLVM-MCA-END\n"...))
}
