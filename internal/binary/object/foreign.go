package object

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

var (
	// ErrUnknown is for a file in none of the formats.
	ErrUnknown = errors.New("not an ELF, PE, COFF, Mach-O, ar or jitdump file")
	// ErrForeign is for a file in a known format that holds no x86 object.
	ErrForeign = errors.New("not x86 code")
	// ErrCompressed is for a file that may hold x86 code once it is unpacked. Such an error is ErrForeign too.
	ErrCompressed = errors.New("compressed")
)

// A compressedError says what a compressed file is, and what to do with it.
type compressedError string

func (e compressedError) Error() string { return "it is " + string(e) }
func (e compressedError) Is(target error) bool {
	return target == ErrCompressed || target == ErrForeign
}

// compressedFormats and otherFormats are known by their first bytes, so that none is taken for a dump.
var compressedFormats = map[string]string{
	"\x1f\x8b\x08":       "compressed by gzip",
	"\xfd7zXZ":           "compressed by xz",
	"\x28\xb5\x2f\xfd":   "compressed by zstd",
	"BZh":                "compressed by bzip2",
	"\x04\x22\x4d\x18":   "compressed by lz4",
	"\x02\x21\x4c\x18":   "compressed by lz4",
	"\x5d\x00\x00":       "compressed by lzma", // the rest of the dictionary's size varies with the level
	"LZIP\x01":           "compressed by lzip",
	"\x89LZO\x00":        "compressed by lzop",
	"PK\x03\x04":         "a compressed zip file",
	"7z\xbc\xaf\x27\x1c": "a compressed 7-Zip file",
	"MSCF\x00":           "a compressed cabinet file",
	"\xed\xab\xee\xdb":   "a compressed RPM package",
	"hsqs":               "a compressed SquashFS image",
}

var otherFormats = map[string]string{
	"BC\xc0\xde":        "LLVM bitcode: scan the linked program",
	"\xde\xc0\x17\x0b":  "LLVM bitcode: scan the linked program",
	"\x00asm":           "WebAssembly",
	"\xca\xfe\xba\xbe":  "a Java class",
	"PERFILE2":          "a recording by perf: scan the jit-PID.dump that goes with it",
	jitdumpMagicSwapped: "a jitdump of a big-endian machine",
}

func unknownFormat(head []byte) error {
	for magic, what := range compressedFormats {
		if bytes.HasPrefix(head, []byte(magic)) {
			return compressedError(what + ": unpack it first")
		}
	}
	for magic, what := range otherFormats {
		if bytes.HasPrefix(head, []byte(magic)) {
			return fmt.Errorf("%w: it is %s", ErrForeign, what)
		}
	}
	return ErrUnknown
}

const errCompressedKernel = compressedError("a compressed Linux kernel (bzImage): scan the vmlinux in it, which Linux's scripts/extract-vmlinux takes out")

// isCompressedKernel knows the header of Linux's Documentation/arch/x86/boot.rst.
// Such a file is often a PE program too, whose code is only the unpacker.
func isCompressedKernel(file io.ReaderAt) bool {
	const headerAt = 0x202
	var magic [4]byte
	_, err := file.ReadAt(magic[:], headerAt)
	return err == nil && string(magic[:]) == "HdrS"
}
