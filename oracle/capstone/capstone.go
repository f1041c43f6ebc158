// Package capstone is the oracle "capstone": the Capstone disassembler, release
// 4 or 5, loaded at run time from its shared library.
package capstone

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/internal/disasm"
	"github.com/nopdiff/nopdiff/oracle/internal/native"
)

var libraryNames = []string{
	"libcapstone.so.5", "libcapstone.so.4", "libcapstone.so",
	"libcapstone.5.dylib", "libcapstone.4.dylib", "libcapstone.dylib",
}

// From capstone.h. The offsets are those of cs_insn.
const (
	archX86       = 3
	idAt          = 0
	sizeAt        = 16
	mnemonicBytes = 32
	operandsBytes = 160
)

// mnemonicAt depends on the major version: 5 has 24 bytes of code before it, and 4 has 16.
var mnemonicAt = map[int32]int{4: 34, 5: 42}

// cs_mode is 2, 4 or 8.
func csMode(mode oracle.Mode) uintptr { return uintptr(mode / 8) }

type decoder struct {
	disasm.Numbered
	library    *native.Library
	version    string
	mnemonicAt int
	line       []byte

	// What the library reads and writes.
	major, minor int32
	code, size   uintptr
	address      uint64
	insn         [512]byte // a cs_insn with no detail, and room to spare
}

// opening guards tables that Capstone 4 sorts, with no lock, on its first decode.
var opening sync.Mutex

// Open loads Capstone from path, or from the system's libraries if path is empty.
func Open(path string) (oracle.Oracle, error) {
	library, err := native.Load(path, libraryNames, "cs_version")
	if err != nil {
		return nil, err
	}
	d := &decoder{library: library}
	library.Call("cs_version", native.Address(&d.major), native.Address(&d.minor))
	if d.mnemonicAt = mnemonicAt[d.major]; d.mnemonicAt == 0 {
		return nil, fmt.Errorf("%s is Capstone %d.%d, and only versions 4 and 5 are supported", library.Path, d.major, d.minor)
	}
	if err := library.Need("cs_open", "cs_close", "cs_insn_name", "cs_disasm_iter"); err != nil {
		return nil, err
	}
	d.version = exactVersion(library.Path, fmt.Sprintf("%d.%d", d.major, d.minor))
	d.Loop = native.Loop{
		Func: library.Func("cs_disasm_iter"), CodeAt: &d.code, SizeAt: &d.size, Output: (*[native.OutputBytes]byte)(d.insn[:]),
		Args: [6]uintptr{0, native.Address(&d.code), native.Address(&d.size), native.Address(&d.address), native.Address(&d.insn)},
	}
	d.StatusBits, d.Refusal, d.IDAt, d.LengthAt = 0xff, 0, idAt, sizeAt // it returns a bool
	d.Text = d.text
	d.Name = func(id uint16) string { return native.String(library.Call("cs_insn_name", d.Handles[0], uintptr(id))) }

	opening.Lock()
	defer opening.Unlock()
	for _, mode := range []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64} {
		if code := int32(library.Call("cs_open", archX86, csMode(mode), native.Address(&d.Handles[mode/32]))); code != 0 {
			d.Close()
			return nil, fmt.Errorf("%s cannot decode %d-bit x86: cs_open gave error %d", library.Path, mode, code)
		}
		native.Hold(d.Handles[mode/32])
	}
	d.text(oracle.Mode32, []byte{0x04, 0x01})
	return d, nil
}

// exactVersion adds the patch level, which the library does not report, from
// the pkg-config file that was installed with it.
func exactVersion(path, version string) string {
	config, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "pkgconfig", "capstone.pc"))
	pattern := regexp.MustCompile(`(?m)^Version: *(` + regexp.QuoteMeta(version) + `\.\d+)`)
	if match := pattern.FindSubmatch(config); match != nil {
		return string(match[1])
	}
	return version
}

func (d *decoder) Info() oracle.Info { return oracle.Info{Name: "capstone", Version: d.version} }

func (d *decoder) text(mode oracle.Mode, code []byte) []byte {
	if d.address = 0; uint8(d.One(mode, code)) == 0 {
		return nil
	}
	mnemonic, operands := d.insn[d.mnemonicAt:][:mnemonicBytes], d.insn[d.mnemonicAt+mnemonicBytes:][:operandsBytes]
	d.line = append(append(append(d.line[:0], native.Text(mnemonic)...), ' '), native.Text(operands)...)
	return d.line
}

func (d *decoder) Close() error {
	for i := range d.Handles {
		if d.Handles[i] != 0 {
			d.library.Call("cs_close", native.Address(&d.Handles[i]))
			d.Handles[i] = 0
		}
	}
	return nil
}
