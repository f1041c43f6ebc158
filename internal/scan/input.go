package scan

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/internal/hextext"
	"github.com/nopdiff/nopdiff/oracle"
)

// A file is one unit of work.
type file struct {
	path  string
	named bool // not just found in a folder
}

// listFiles opens out folders, without following the links in them.
func listFiles(paths []string) (files []file, failures []string) {
	seen := map[string]int{}
	add := func(f file) {
		if i, again := seen[filepath.Clean(f.path)]; again {
			files[i].named = files[i].named || f.named
			return
		}
		seen[filepath.Clean(f.path)] = len(files)
		files = append(files, f)
	}
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
			add(file{path, true})
			continue
		}
		// The separator makes WalkDir enter a folder that is named by a link.
		_ = filepath.WalkDir(path+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				failures = append(failures, err.Error())
			} else if entry.Type().IsRegular() {
				add(file{filepath.Clean(path), false})
			}
			return nil
		})
	}
	return files, failures
}

// scanFile audits each object of a file. It returns an error only if an oracle broke.
func (w *worker) scanFile(ctx context.Context, f file) error {
	content, done, err := w.open(ctx, f.path)
	if err != nil {
		w.failures = append(w.failures, err.Error())
		return nil //nolint:nilerr // the other files are still scanned
	}
	defer done()
	if w.options.Raw || w.options.Hex {
		return w.scanDump(f.path, content)
	}
	for o, err := range object.Read(f.path, content) {
		switch other, isOther := errors.AsType[object.OtherMemberError](err); {
		case isOther:
			w.facts.passOver(filepath.Clean(other.Name), other.Compressed)
		case err == nil:
			o.Assume(w.options.Mode, f.named)
			if err := w.audit(f.path, o); err != nil {
				return err
			}
		case f.named && errors.Is(err, object.ErrUnknown):
			return w.scanDump(f.path, content)
		case f.named, !errors.Is(err, object.ErrUnknown) && !errors.Is(err, object.ErrForeign):
			w.failures = append(w.failures, err.Error())
		default:
			w.facts.passOver(f.path, errors.Is(err, object.ErrCompressed))
		}
	}
	return nil
}

// maxPiped is the most bytes that are read from a pipe, which must be held in memory.
const maxPiped = 512 << 20

func (w *worker) open(ctx context.Context, path string) (content *io.SectionReader, done func(), err error) {
	stream := w.options.Stdin
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return nil, nil, err
		}
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return io.NewSectionReader(f, 0, info.Size()), func() { f.Close() }, nil
		}
		defer f.Close()
		stream = f
	}
	all, err := io.ReadAll(interruptible(ctx, io.LimitReader(stream, maxPiped+1)))
	if len(all) > maxPiped {
		err = errors.New("over 512 MiB, the limit for a pipe or device: save it to a file")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(all) >= largeCode {
		runtime.GC() // reading has left as much garbage, whose memory the maps can use
	}
	return io.NewSectionReader(piped{bytes.NewReader(all), all}, 0, int64(len(all))), func() {}, nil
}

// piped is all that came from a pipe.
type piped struct {
	io.ReaderAt
	all []byte
}

// readAll makes no second copy of what is in memory already.
func readAll(content *io.SectionReader) ([]byte, error) {
	source, _, _ := content.Outer()
	if pipe, ok := source.(piped); ok {
		return pipe.all, nil
	}
	all := make([]byte, content.Size())
	_, err := io.ReadFull(content, all)
	return all, err
}

// interruptible returns a reader that stops waiting for in when ctx ends.
func interruptible(ctx context.Context, in io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(errors.New("interrupted")) })
	go func() {
		_, err := io.Copy(writer, in)
		writer.CloseWithError(err)
	}()
	return reader
}

func (w *worker) scanDump(path string, content *io.SectionReader) error {
	objects, err := []*object.Object(nil), object.ErrUnknown
	if !w.options.Raw {
		objects, err = object.ReadListing(path, io.NewSectionReader(content, 0, content.Size()), w.options.Mode)
	}
	if errors.Is(err, object.ErrUnknown) {
		objects, err = w.readDump(path, content)
	}
	if err != nil {
		w.failures = append(w.failures, fmt.Sprintf("%s: %v", path, err))
	}
	for _, o := range objects {
		if err := w.audit(path, o); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) readDump(path string, content *io.SectionReader) (_ []*object.Object, err error) {
	var code []byte
	detect, mode, format := !w.options.Raw && !w.options.Hex, cmp.Or(w.options.Mode, oracle.Mode64), "raw"
	switch {
	case content.Size() > object.MaxSection:
		err = errors.New("it is no object file, and over 2 GiB, the limit for a dump")
	case w.options.Hex, detect && isText(content):
		format = "hex"
		code, err = hextext.ReadAll(content, int(mode))
		if err != nil && detect {
			err = fmt.Errorf("%w, and not hex (%w); --raw takes any bytes for code", object.ErrUnknown, err)
		}
	case detect && w.options.Mode == 0:
		err = fmt.Errorf("%w; if it is a raw dump of code, give its --mode", object.ErrUnknown)
	default:
		code, err = readAll(content)
	}
	if err != nil || len(code) == 0 {
		return nil, cmp.Or(err, errors.New("it holds no bytes"))
	}
	format = fmt.Sprintf("%s, %d-bit, at %#x", format, mode, w.options.Base)
	return []*object.Object{object.Raw(path, format, code, mode, w.options.Base)}, nil
}

// isText reports whether a file starts like text. Code soon has a byte that UTF-8 text has not.
func isText(content *io.SectionReader) bool {
	head := make([]byte, 4096)
	n, _ := content.ReadAt(head, 0)
	head = head[:n]
	if bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) {
		return true // UTF-16; neither pair is an instruction
	}
	runes := bytes.Runes(head)
	if n == cap(head) {
		runes = runes[:len(runes)-3] // the last character may be cut
	}
	return !slices.ContainsFunc(runes, func(r rune) bool {
		return r == '\uFFFD' || r < ' ' && r != '\t' && r != '\n' && r != '\r' || r >= 0x7f && r < 0xa0
	}) && bytes.ContainsFunc(head, func(r rune) bool { return r < 0x7f })
}
