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
	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/vectors/replay"
)

// kitFolder holds the seeds of a fuzz function that calls encodertest.Fuzz.
const kitFolder = "FuzzEncoder"

// add names a seed by its content, as fuzzers do, so that equal seeds are one.
func (files Files) add(folder string, seed []byte) {
	sum := sha256.Sum256(seed)
	files[fmt.Sprintf("%s/%x", folder, sum[:8])] = seed
}

// GoSeeds writes a folder of seeds for each native fuzz target that a vector fits.
func GoSeeds(vectors []corpus.Vector) Files { return targetSeeds(vectors, fuzzcase.Marshal) }

func targetSeeds(vectors []corpus.Vector, encode func(args []any) []byte) Files {
	files := Files{}
	Seeds(vectors, func(target string, args []any) { files.add(target, encode(args)) })
	return files
}

// Seeds calls add with the arguments of each native fuzz target that a vector fits.
func Seeds(vectors []corpus.Vector, add func(target string, args []any)) {
	for i := range vectors {
		v := &vectors[i]
		switch v.Kind {
		case corpus.Encoding, corpus.Divergence:
			add(fuzzcase.DecodersTarget, fuzzcase.DecodersSeed(v.Mode, v.Bytes))
			add(fuzzcase.IsNopTarget, fuzzcase.IsNopSeed(v.Mode, v.Bytes))
			continue
		case corpus.Padding:
			add(fuzzcase.ProgramTarget, fuzzcase.ProgramSeed(v.Mode, "", v.Bytes))
		case corpus.Style:
			add(fuzzcase.ArgumentsTarget, fuzzcase.ArgumentsSeed(v.Mode, v.Style, 32, v.Length))
		}
		r := replay.Request(v)
		r.Context = layout.Plain
		if r.Op == layout.Align { // as a layout, with a jump across it
			items := []layout.Item{{Kind: layout.JmpItem}, {Kind: layout.AlignItem, Boundary: r.Boundary}, {Kind: layout.LabelItem}}
			add(fuzzcase.Seed(layout.NewLayout(r.Mode, r.Pos, items), ""))
		}
		if target, args := fuzzcase.Seed(r, encoder.Style(v.Style)); target != "" {
			add(target, args)
			add(kitFolder, fuzzcase.RequestSeed(r))
		}
	}
}

// SeedZips writes a zip for each native fuzz target, as OSS-Fuzz builds it. It
// also writes one for each mode, with each encoding and reply as a file of raw
// bytes, which suits any libFuzzer target that takes machine code.
func SeedZips(vectors []corpus.Vector) Files {
	seeds := targetSeeds(vectors, fuzzcase.Pack)
	for _, v := range vectors {
		if len(v.Bytes) > 0 {
			seeds.add(fmt.Sprint("x86_", v.Mode), v.Bytes)
		}
	}
	// Nothing here can fail: the zips are in memory, and the names are sound.
	buffers, writers := map[string]*bytes.Buffer{}, map[string]*zip.Writer{}
	for _, name := range slices.Sorted(maps.Keys(seeds)) {
		file := path.Dir(name) + "_seed_corpus.zip"
		if writers[file] == nil {
			buffers[file] = new(bytes.Buffer)
			writers[file] = zip.NewWriter(buffers[file])
		}
		entry, _ := writers[file].CreateHeader(&zip.FileHeader{Name: path.Base(name), Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)})
		_, _ = entry.Write(seeds[name])
	}
	zips := Files{}
	for file, writer := range writers {
		_ = writer.Close()
		zips[file] = buffers[file].Bytes()
	}
	return zips
}
