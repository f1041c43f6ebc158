//go:build unix

package corpus_test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/corpus"
)

// TestMain is, in a child, a writer that adds vectors for ever and prints each name once it is saved.
func TestMain(m *testing.M) {
	dir := os.Getenv("CORPUS_TEST_WRITER")
	if dir == "" {
		os.Exit(m.Run())
	}
	v := must(corpus.Read(strings.NewReader(sound))).Vectors[0]
	for i := 0; ; i++ {
		v.Name = fmt.Sprint(os.Args[1], "/", i)
		must(corpus.Add(dir, []corpus.Vector{v}))
		fmt.Println(v.Name)
	}
}

func TestKillsAndRivalsLoseNothing(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var saved []string
	for round := range 50 {
		var writers [2]*exec.Cmd
		lines := make(chan string)
		for i := range writers {
			writers[i] = exec.Command(os.Args[0], fmt.Sprint(round, "-", i))
			writers[i].Env, writers[i].Stderr = append(os.Environ(), "CORPUS_TEST_WRITER="+dir), os.Stderr
			scanner := bufio.NewScanner(must(writers[i].StdoutPipe()))
			if err := writers[i].Start(); err != nil {
				t.Fatal(err)
			}
			go func() {
				for scanner.Scan() {
					lines <- scanner.Text()
				}
				lines <- ""
			}()
		}
		first := <-lines // now they are at work
		if first == "" {
			t.Error("a writer ended by itself")
		}
		for _, writer := range writers {
			time.Sleep(time.Duration(random.IntN(8000)) * time.Microsecond)
			_ = writer.Process.Kill()
		}
		for line, ended := first, 0; ; line = <-lines {
			if line != "" {
				saved = append(saved, line)
			} else if ended++; ended == len(writers) {
				break
			}
		}
		for _, writer := range writers {
			_ = writer.Wait()
		}
		folder, err := corpus.ReadDir(dir)
		if err != nil {
			t.Fatal(err)
		}
		vectors := folder.Vectors()
		for _, name := range saved {
			if !slices.ContainsFunc(vectors, func(v corpus.Vector) bool { return v.Name == name }) {
				t.Fatalf("round %d lost %s", round, name)
			}
		}
	}
	must(corpus.Add(dir, nil))
	if left := must(filepath.Glob(dir + "/*")); len(left) != 2 {
		t.Errorf("want the lock and the vectors, got %v", left)
	}
}

func TestAddLeavesOtherFilesAsTheyAre(t *testing.T) {
	dir, text := t.TempDir(), strings.ReplaceAll(sound, ",", ", ")
	if err := os.WriteFile(dir+"/mine.json", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	vectors := must(corpus.ReadDir(dir)).Vectors()
	vectors[1].Name = "new"
	if added := must(corpus.Add(dir, vectors)); len(added) != 1 || string(must(os.ReadFile(dir+"/mine.json"))) != text {
		t.Errorf("added %v, or rewrote the user's file", added)
	}
	vectors[1].Name, vectors[1].Why = "unsound", ""
	if _, err := corpus.Add(dir, vectors); err == nil || len(must(corpus.ReadDir(dir)).Vectors()) != 3 {
		t.Errorf("an unsound vector gave %v", err)
	}
}
