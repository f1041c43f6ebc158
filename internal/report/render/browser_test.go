//go:build extra

package render

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

func TestExtraPageInChromium(t *testing.T) {
	chromium := testenv.Tool(t, "chromium")
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir("testdata")))
	for path, page := range map[string]string{
		"/sample":  written(t, sample(), "html", Options{}),
		"/hostile": written(t, filledWith(hostile), "html", Options{}),
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) })
	}
	server := httptest.NewServer(mux)
	defer server.Close()

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom", server.URL + "/user.html",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root without it
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	seen, err := exec.CommandContext(ctx, chromium, args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	wantAll(t, string(seen), "all=fail,known,note,fixed;", "words=known;", "bytes=known;", "nothing=;", "status=note;",
		"count=1 of 4 shown;", "aligned=true;", "injected=0;", "shown=true;", "fetched=0;")
}
