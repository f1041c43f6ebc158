//go:build extra

package assembler

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
)

// Go 1.24 passed over a PCALIGN before it filled in the jumps to it (golang/go issue 74648).
func TestExtraGosAlignmentFaultIsFoundIfPutBack(t *testing.T) {
	const anchor, fault = "// process forward jumps to p\n", `if p.As == obj.APCALIGN {
		v := obj.AlignmentPadding(c, p, ctxt, s)
		s.Grow(int64(c) + int64(v))
		fillnop(s.P[c:], v)
		c += int32(v)
		continue
	}
	`
	root, err := exec.Command("go", "env", "GOROOT").Output()
	path := filepath.Join(strings.TrimSpace(string(root)), "src/cmd/internal/obj/x86/asm6.go")
	source, _ := os.ReadFile(path)
	if err != nil || !strings.Contains(string(source), anchor) {
		t.Fatalf("%s has no place for the fault: %v", path, err)
	}
	dir := t.TempDir()
	overlay, _ := json.Marshal(map[string]any{"Replace": map[string]string{path: dir + "/asm6.go"}})
	for name, text := range map[string]string{
		"asm6.go": strings.Replace(string(source), anchor, fault, 1), "overlay.json": string(overlay),
		"go": fmt.Sprintf("#!/bin/sh\n[ $1 = tool ] || exec go \"$@\"\nshift 2\nexec '%s/asm' \"$@\"\n", dir),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if message, err := exec.Command("go", "build", "-overlay", dir+"/overlay.json", "-o", dir+"/asm", "cmd/asm").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, message)
	}
	r := verdict(t, run.Target{Subject: open(t, "go", Options{Tool: dir + "/go"})[0], Wants: isLayout}, 64)
	if !slices.ContainsFunc(r.Findings, func(f report.Finding) bool {
		t.Logf("%s: %s: %+v", f.Request, f.Message, f.Demo)
		return f.Rule == rules.BranchTarget.Name && len(strings.Fields(f.Request)) <= 3+5 && f.Demo != nil
	}) {
		t.Error("no short witness with a demo")
	}
}
