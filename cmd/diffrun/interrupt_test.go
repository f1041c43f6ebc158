//go:build unix

package main

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/internal/report"
)

func diffrun(args string) *exec.Cmd { return exec.Command("diffrun", strings.Fields(args)...) }

func reportOf(t *testing.T, output []byte) *report.Report {
	t.Helper()
	r, err := report.Read(bytes.NewReader(output))
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return r
}

func TestAHundredKillsLoseNothing(t *testing.T) {
	t.Parallel()
	const campaign = "fuzz reference/intel --cpu i586 --oracles model --jobs 1 --cases 100000 --format json"
	resumed := campaign + " --state " + t.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	var got []byte
	for kills := 0; got == nil; kills++ {
		var output bytes.Buffer
		cmd := diffrun(resumed)
		cmd.Stdout, cmd.Stderr = &output, &output
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		if kills < 100 {
			time.AfterFunc(time.Duration(random.Int64N(int64(40*time.Millisecond))), func() { _ = cmd.Process.Kill() })
		}
		switch statusOf(cmd.Wait()) {
		case 1:
			got = output.Bytes()
		case 0, 2:
			t.Fatalf("after %d kills: %s", kills, &output)
		}
	}
	if want, _ := diffrun(campaign).Output(); !bytes.Equal(got, want) || reportOf(t, got).Failing() != 1 {
		t.Errorf("interrupted:\n%s\nuninterrupted:\n%s", got, want)
	}
}

func TestTwoRunsOnOneFolderTakeTurns(t *testing.T) {
	t.Parallel()
	campaign := "fuzz --oracles model,x86asm --cases 70000 --format json --state " + t.TempDir()
	var runs sync.WaitGroup
	for range 2 {
		runs.Go(func() {
			if output, err := diffrun(campaign).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	runs.Wait()
	if output, _ := diffrun(campaign).Output(); reportOf(t, output).Cases != 3*70000 {
		t.Errorf("%s", output)
	}
}

func TestAFullDiskKeepsTheSavedState(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	campaign := "fuzz --oracles model,x86asm --cases 1000 --format json --state " + dir
	if err := diffrun(campaign).Run(); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	before, _ := os.ReadFile(files[0])
	output, err := exec.Command("sh", "-c", "ulimit -f 1; trap '' XFSZ; exec diffrun "+campaign).Output()
	after, _ := os.ReadFile(files[0])
	if r := reportOf(t, output); statusOf(err) != 2 || len(r.Findings) == 0 || !bytes.Equal(before, after) {
		t.Errorf("%v: %s", err, output)
	}
}

func TestCtrlCGivesTheReportSoFar(t *testing.T) {
	t.Parallel()
	var output bytes.Buffer
	cmd := diffrun("diff - --oracles model,x86asm --format json")
	cmd.Stdout = &output
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil { // far more than the pipe and the queue hold, so some has been judged when this returns
		_, err = input.Write(bytes.Repeat([]byte("f09000000000000000000000000000\n"), 1<<18))
	}
	if err == nil {
		err = cmd.Process.Signal(os.Interrupt)
	}
	if err != nil {
		t.Fatal(err)
	}
	status := statusOf(cmd.Wait())
	if r := reportOf(t, output.Bytes()); status != 2 || !r.Partial || r.Cases == 0 || len(r.Findings) != 1 {
		t.Errorf("exit status %d: %s", status, &output)
	}
}

func TestCtrlCEndsAScanThatWaitsForInput(t *testing.T) {
	t.Parallel()
	var output bytes.Buffer
	cmd := diffrun("scan - --mode 64 --oracles model --format json")
	cmd.Stdout = &output
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil { // more than the pipe holds, so scan is reading when this returns
		_, err = input.Write(bytes.Repeat([]byte{0x90}, 1<<21))
	}
	if err == nil {
		err = cmd.Process.Signal(os.Interrupt)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	if status := statusOf(cmd.Wait()); status != 2 || len(reportOf(t, output.Bytes()).Errors) != 1 {
		t.Errorf("exit status %d: %s", status, &output)
	}
}
