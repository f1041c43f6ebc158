package object

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"

	"github.com/nopdiff/nopdiff/oracle"
)

// A jitListing gathers the functions that a JIT prints among its program's own output.
type jitListing struct {
	functions []*listedFunction
	open      *listedFunction
	name      string // of the next function
	stub      bool   // it may as well be a table of constants
	size      int64  // that its heading states, or 0
	wide      bool   // the code is 64-bit
}

type listedFunction struct {
	Section
	name   string
	stub   bool
	size   int64 // that its heading states, or 0
	broken bool  // other output fell into a row, so bytes are missing
}

func (l *jitListing) add(address uint64, code []byte) {
	if l.open == nil {
		l.open = &listedFunction{Section: Section{Address: address}, name: l.name, stub: l.stub, size: l.size}
		l.functions = append(l.functions, l.open)
		l.name, l.stub, l.size = "", false, 0
	}
	l.open.broken = l.open.broken || address != l.open.Address+uint64(len(l.open.Code))
	l.open.Code = append(l.open.Code, code...)
}

func (l *jitListing) object(jit string) []*Object {
	if len(l.functions) == 0 {
		return nil
	}
	o := &Object{Mode: oracle.Mode32, Dump: true, JIT: true}
	if l.wide {
		o.Mode = oracle.Mode64
	}
	broken := 0
	for _, f := range l.functions {
		o.Unread += max(f.size-int64(len(f.Code)), 0)
		switch size := uint64(len(f.Code)); {
		case f.broken:
			broken++
			f.Data, f.Labels = []Span{{0, len(f.Code)}}, nil
			o.Sections = append(o.Sections, &f.Section)
		case f.stub:
			f.addSymbol(f.name, 0, size)
			o.Sections = append(o.Sections, &f.Section)
		default:
			o.addJITFunction(&f.Section, f.name)
		}
	}
	o.Format = fmt.Sprintf("%s listing, %d-bit", jit, o.Mode)
	if broken > 0 {
		o.Format += fmt.Sprintf(", rows missing in %d of %d functions", broken, len(l.functions))
	}
	return []*Object{o}
}

var sizeInHeading = pattern(` = (\d{1,9})\b`)

// statedSize reads the size in a function's heading, which shows if rows are missing.
func statedSize(heading []byte) int64 {
	m := sizeInHeading().FindSubmatch(heading)
	if m == nil {
		return 0
	}
	size, _ := strconv.ParseInt(string(m[1]), 10, 64)
	return size
}

// A v8Listing is the output of --print-opt-code, --print-code and their like.
type v8Listing struct {
	jitListing
	variable bool // some instruction is not of 4 bytes, as all are on other architectures
}

var (
	v8Row  = pattern(`^(?:0x)?([0-9a-fA-F]{6,16}) +([0-9a-f]{1,8})  ([0-9a-fA-F]+) +(\S.{0,15})`)
	v8Name = pattern(`^name(?: =|:) (.*)`)
)

func (l *v8Listing) read(line []byte, _ int) error {
	switch {
	case bytes.HasPrefix(line, []byte("name")):
		if m := v8Name().FindSubmatch(line); m != nil {
			l.name = string(m[1])
		}
		return nil
	case bytes.HasPrefix(line, []byte("Instructions (size")):
		l.open, l.size = nil, statedSize(line)
		return nil
	case !bytes.HasPrefix(line, []byte("0")) || bytes.IndexByte(line[:min(len(line), 20)], ':') >= 0:
		return nil
	}
	m := v8Row().FindSubmatch(line)
	if m == nil {
		return nil
	}
	address, offset := hexNumber(m[1]), hexNumber(m[2])
	if offset == 0 {
		l.open = nil
	} else if l.open != nil && address-l.open.Address < uint64(len(l.open.Code)) {
		return nil // the table of safepoints, which has rows of the same shape
	}
	l.wide = l.wide || address>>32 != 0 || bytes.HasPrefix(m[4], []byte("REX.W"))
	if bytes.HasPrefix(m[4], []byte("jump table entry")) { // printed as a number
		entry := binary.LittleEndian.AppendUint64(nil, hexNumber(m[3]))
		if !l.wide {
			entry = entry[:4]
		}
		l.add(address, entry)
		l.open.addData(uint64(len(l.open.Code)-len(entry)), uint64(len(entry)))
	} else if code, err := hex.AppendDecode(nil, m[3]); err == nil {
		l.add(address, code)
		l.variable = l.variable || len(code)%4 != 0
	}
	return nil
}

func (l *v8Listing) finish() ([]*Object, error) {
	if len(l.functions) > 0 && !l.variable {
		return nil, fmt.Errorf("%w: it is a V8 listing whose instructions all have 4 bytes", ErrForeign)
	}
	return l.object("V8"), nil
}

// A hotSpotListing is the output of -XX:+PrintAssembly without hsdis.
type hotSpotListing struct {
	jitListing
	seen    bool // a heading
	entered bool // the next row is an entry point
}

var (
	hotSpotRow  = pattern(`^0x([0-9a-f]{16}|[0-9a-f]{8}): ((?:[0-9a-f]{4} [0-9a-f]{4} \| )*[0-9a-f]{2}(?:[0-9a-f]{2}(?: [0-9a-f]{2}(?:[0-9a-f]{2})?)?)?)(?: |$)`)
	hotSpotName = pattern(`\S+::\S+`)
)

func (l *hotSpotListing) read(line []byte, _ int) error {
	switch {
	case bytes.HasPrefix(line, []byte("Compiled method (")):
		l.seen = true
		l.open, l.name, l.size = nil, string(hotSpotName().Find(line)), 0
	case bytes.HasPrefix(line, []byte("main code ")), bytes.HasPrefix(line, []byte("stub code ")):
		l.size += statedSize(line)
	case bytes.HasSuffix(line, []byte(" bytes")), bytes.HasSuffix(line, []byte(" bytes)")):
		if name, _, found := bytes.Cut(line, []byte(" [0x")); found {
			l.name, l.stub = string(bytes.TrimSpace(name)), true
		}
	case bytes.HasSuffix(line, []byte("MachCode]")):
		l.seen, l.open = true, nil
	case bytes.HasPrefix(line, []byte("[")):
		l.entered = true
		l.seen = l.seen || bytes.HasSuffix(line, []byte("Entry Point]"))
	case !l.seen:
	case bytes.HasPrefix(line, []byte("#")) && bytes.Contains(line, []byte(" c_rarg")):
		return fmt.Errorf("%w: it is a HotSpot listing for another architecture", ErrForeign)
	default:
		m := hotSpotRow().FindSubmatch(line)
		if m == nil {
			break
		}
		code, err := hex.AppendDecode(nil, bytes.Join(bytes.FieldsFunc(m[2], func(r rune) bool { return r == ' ' || r == '|' }), nil))
		l.add(hexNumber(m[1]), code)
		if l.entered {
			l.open.addLabel(uint64(len(l.open.Code) - len(code)))
		}
		l.entered, l.wide = false, len(m[1]) == 16
		return err
	}
	return nil
}

func (l *hotSpotListing) finish() ([]*Object, error) {
	if l.seen && len(l.functions) == 0 {
		return nil, errors.New("the HotSpot listing has no bytes: run java without the hsdis library, and it prints them")
	}
	return l.object("HotSpot"), nil
}
