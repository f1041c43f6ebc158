package export

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/vectors/seeds"
)

// add names a seed by its content, as fuzzers do, so that equal seeds are one.
func (files Files) add(folder string, seed []byte) {
	sum := sha256.Sum256(seed)
	files[fmt.Sprintf("%s/%x", folder, sum[:8])] = seed
}

// GoSeeds writes a folder of seeds for each native fuzz target that a vector fits.
func GoSeeds(vectors []corpus.Vector) Files { return targetSeeds(vectors, fuzzcase.Marshal) }

func targetSeeds(vectors []corpus.Vector, encode func(args []any) []byte) Files {
	files := Files{}
	seeds.Each(vectors, func(target string, args []any) { files.add(target, encode(args)) })
	return files
}

// SeedZips writes a zip for each native fuzz target, as OSS-Fuzz builds it. It
// also writes one for each mode, with each encoding and reply as a file of raw
// bytes, which suits any libFuzzer target that takes machine code.
func SeedZips(vectors []corpus.Vector) Files {
	files := targetSeeds(vectors, fuzzcase.Pack)
	for _, v := range vectors {
		if len(v.Bytes) > 0 {
			files.add(fmt.Sprint("x86_", v.Mode), v.Bytes)
		}
	}
	// Nothing here can fail: the zips are in memory, and the names are sound.
	buffers, writers := map[string]*bytes.Buffer{}, map[string]*zip.Writer{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := path.Dir(name) + "_seed_corpus.zip"
		if writers[file] == nil {
			buffers[file] = new(bytes.Buffer)
			writers[file] = zip.NewWriter(buffers[file])
		}
		entry, _ := writers[file].CreateHeader(&zip.FileHeader{Name: path.Base(name), Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)})
		_, _ = entry.Write(files[name])
	}
	zips := Files{}
	for file, writer := range writers {
		_ = writer.Close()
		zips[file] = buffers[file].Bytes()
	}
	return zips
}
