//go:build unix

package safefile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func TestReplacesAtOnceAndKeepsPermissions(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, Write("file", []byte("old")))
	must(t, os.Chmod("file", 0o660))
	reader, err := os.Open("file")
	must(t, err)
	defer reader.Close()

	must(t, Write("file", []byte("new")))
	wantContent(t, "file", "new")
	if seen, _ := io.ReadAll(reader); string(seen) != "old" {
		t.Errorf("a reader of the old file saw %q", seen)
	}
	if info, err := os.Stat("file"); err != nil || info.Mode().Perm() != 0o660 {
		t.Errorf("got %v, %v", info, err)
	}
	if entries, _ := os.ReadDir("."); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestWritesThroughLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("a/b", 0o700))
	must(t, os.Symlink("a/b", "folder"))
	must(t, os.Symlink("../file", "a/b/link"))
	for _, content := range []string{"while it dangles", "again"} {
		must(t, Write("folder/link", []byte(content)))
		wantContent(t, "a/file", content)
	}
}

func TestWritesAFIFOInPlace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	must(t, syscall.Mkfifo(path, 0o600))
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer reader.Close()
	must(t, Write(path, []byte("data")))
	if got, err := io.ReadAll(reader); string(got) != "data" {
		t.Errorf("got %q, %v", got, err)
	}
}

// This is `--out /dev/stdout >> log`.
func TestAddsToARedirectedDescriptor(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer log.Close()
	_, err = log.WriteString("earlier ")
	must(t, err)
	must(t, Write(fmt.Sprintf("/dev/fd/%d", log.Fd()), []byte("report")))
	wantContent(t, log.Name(), "earlier report")
}

func TestErrorsNameThePath(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Symlink("loop", "loop"))
	must(t, os.Mkdir("folder", 0o700))
	for path, cause := range map[string]string{"absent/file": "no such file", "folder": "is a directory", "loop": "too many levels"} {
		if err := Write(path, nil); err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path+": "+cause) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
