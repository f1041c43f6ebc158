// Package corpus holds test vectors for x86 padding, and reads and writes
// their files. The files are plain JSON, described by [Schema], so a program
// in any language can use them without this package.
package corpus

import (
	"embed"
	"io/fs"
	"sync"
)

// Version is the version of the file format.
const Version = 1

// Schema is the JSON Schema of a file of vectors.
//
//go:embed schema.json
var Schema string

//go:embed vectors/*.json
var embedded embed.FS

// BuiltIn returns the vectors that ship with nopdiff. They are parsed on the
// first call and shared, so the caller must not change them.
func BuiltIn() []Vector { return builtIn() }

var builtIn = sync.OnceValue(func() []Vector {
	folder, _ := fs.Sub(embedded, "vectors") // the name is valid
	files, err := readFolder(folder, "vectors")
	if err != nil {
		panic("the built-in corpus: " + err.Error())
	}
	return files.Vectors()
})
