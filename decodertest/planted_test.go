package decodertest

import (
	"bytes"
	"slices"

	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A reading is the right answer on some code, for a flaw to change.
type reading struct {
	model.Inst
	code   []byte
	length int
	answer Answer
}

func decoder(flaw func(*reading), modes ...int) Decoder {
	return Decoder{Modes: modes, Decode: func(mode int, code []byte) (int, Answer) {
		r := read(code, oracle.Mode(mode))
		flaw(&r)
		return r.length, r.answer
	}}
}

func read(code []byte, mode oracle.Mode) reading {
	reply := reference.Decode(code, mode)
	return reading{model.Decode(code, mode), code, int(reply.Length), Answer(slices.Index(statuses, reply.Status))}
}

func (r *reading) runs() bool                    { return r.Status == oracle.Accepted }
func (r *reading) has(p model.Prefixes) bool     { return r.Prefixes&p != 0 }
func (r *reading) in(family model.Family) bool   { return r.runs() && r.Family() == family }
func (r *reading) prefixes(prefix byte) int      { return bytes.Count(r.code[:r.OpcodeAt], []byte{prefix}) }
func (r *reading) addressed() bool               { return r.runs() && r.HasModRM() && r.ModRM < 0xc0 }
func (r *reading) refuse(when bool)              { r.say(when, Invalid) }
func (r *reading) startsWith(prefix string) bool { return bytes.HasPrefix(r.code, []byte(prefix)) }

func (r *reading) sized() bool  { return r.Status == oracle.Sized }
func (r *reading) hasSIB() bool { return r.runs() && r.DispAt > r.SIBAt }

func (r *reading) dispIs(field string) bool { return string(r.code[r.DispAt:r.ImmAt]) == field }

// forget reads a prefix as CS, wherever it comes after some others.
func (r *reading) forget(prefix byte, after int) {
	if int(r.OpcodeAt) <= after || !bytes.Contains(r.code[after:r.OpcodeAt], []byte{prefix}) {
		return
	}
	late := bytes.ReplaceAll(r.code[after:r.OpcodeAt], []byte{prefix}, []byte{0x2e})
	other := read(slices.Concat(r.code[:after], late, r.code[r.OpcodeAt:]), r.Mode)
	r.length, r.answer = other.length, other.answer
}

func (r *reading) say(when bool, answer Answer) {
	if when {
		r.answer = answer
	}
}

func (r *reading) grow(when bool, more int) {
	if when {
		r.length += more
	}
}

func (r *reading) accept(when bool, length int) {
	if when {
		r.length, r.answer = length, Sized
	}
}

const refuses, accepts, missizes, hides, invents = "refuses", "accepts", "wrong length", "harmless", "gives an effect"

// A fault is a planted one.
type fault struct {
	mode    int
	says    string // in the message of some finding
	emitted bool   // the first finding is on what real toolchains emit
	flaw    func(*reading)
}

var faults = map[string]fault{
	"no ENDBR64":           {64, refuses, true, func(r *reading) { r.refuse(r.startsWith("\xf3\x0f\x1e\xfa")) }},
	"no ENDBR32":           {32, refuses, true, func(r *reading) { r.refuse(r.startsWith("\xf3\x0f\x1e\xfb")) }},
	"no repeated 66":       {64, refuses, true, func(r *reading) { r.refuse(r.runs() && r.prefixes(0x66) > 1) }},
	"at most 14 bytes":     {64, refuses, true, func(r *reading) { r.refuse(r.length == 15) }},
	"no segment on LEA":    {32, refuses, true, func(r *reading) { r.refuse(r.in(model.LoadAddress) && r.has(model.Segment)) }},
	"no HLT":               {64, refuses, true, func(r *reading) { r.refuse(r.runs() && r.Is(0, 0xf4)) }},
	"no register 0F 1F":    {64, refuses, false, func(r *reading) { r.refuse(r.in(model.LongNop) && !r.addressed()) }},
	"no 0F 1F /7":          {32, refuses, false, func(r *reading) { r.refuse(r.in(model.LongNop) && r.ModRM&0x38 == 0x38) }},
	"no 0F 1D":             {64, refuses, false, func(r *reading) { r.refuse(r.Is(1, 0x1d)) }},
	"no F2 90":             {64, refuses, false, func(r *reading) { r.refuse(r.in(model.OneByteNop) && r.has(model.RepNE)) }},
	"no stale REX":         {64, refuses, false, func(r *reading) { r.refuse(r.runs() && r.has(model.StaleREX)) }},
	"LOCK on 90":           {64, accepts, false, func(r *reading) { r.accept(r.startsWith("\xf0\x90"), 2) }},
	"LOCK before F2":       {32, accepts, false, func(r *reading) { r.accept(r.startsWith("\xf0\xf2\x0f\x1f\x00"), 5) }},
	"16 bytes":             {64, accepts, false, func(r *reading) { r.accept(r.Flaw == model.TooLong && len(r.code) == 16, 16) }},
	"cut-off displacement": {64, accepts, false, func(r *reading) { r.accept(r.startsWith("\x0f\x1f\x80") && len(r.code) == 6, 7) }},
	"LEA of a register":    {32, accepts, false, func(r *reading) { r.accept(r.startsWith("\x8d\xc0"), 2) }},
	"D5 is AAD":            {64, missizes, false, func(r *reading) { r.accept(r.code[0] == 0xd5 && len(r.code) > 1, 2) }},
	"no SIB":               {64, missizes, true, func(r *reading) { r.grow(r.addressed() && r.DispAt > r.SIBAt, -1) }},
	"SIB without a base":   {64, missizes, false, func(r *reading) { r.grow(r.addressed() && r.ModRM&0xc7 == 4 && r.SIB&7 == 5, -4) }},
	"RIP-relative":         {64, missizes, true, func(r *reading) { r.grow(r.addressed() && r.ModRM&0xc7 == 5, -4) }},
	"67 is ignored":        {32, "wrong length for an instruction with 67", false, func(r *reading) { r.grow(r.addressed() && r.has(model.AddressSize) && r.ModRM>>6 == 2, 2) }},
	"66 shortens disp32":   {64, "wrong length for an instruction with 66", true, func(r *reading) { r.grow(r.addressed() && r.has(model.OperandSize) && r.ModRM>>6 == 2, -2) }},
	"16-bit SIB":           {16, missizes, true, func(r *reading) { r.grow(r.addressed() && r.AddressBits() == 16 && r.ModRM&7 == 4, 1) }},
	"REX in 32-bit mode":   {32, missizes, false, func(r *reading) { r.accept(r.startsWith("\x48\x90"), 2) }},
	"REX in 16-bit mode":   {16, missizes, false, func(r *reading) { r.accept(r.startsWith("\x41\x0f\x1f\x00"), 4) }},
	"no negative offset":   {64, refuses, false, func(r *reading) { r.refuse(r.in(model.LongNop) && r.Disp < 0) }},
	"no backward jump":     {64, refuses, false, func(r *reading) { r.refuse(r.in(model.DirectJump) && r.Disp < 0) }},
	"a filler's top byte":  {32, hides, false, func(r *reading) { r.say(r.runs() && r.startsWith("\x8d\xb6\x00\x00\x00"), Nop) }},
	"length wraps":         {64, missizes, true, func(r *reading) { r.grow(r.length == 9, 256) }},
	"41 90 is a NOP":       {64, hides, false, func(r *reading) { r.say(r.startsWith("\x41\x90"), Nop) }},
	"87 C0 is a NOP":       {64, hides, false, func(r *reading) { r.say(r.startsWith("\x87\xc0"), Nop) }},
	"8D 76 00 is a NOP":    {64, hides, false, func(r *reading) { r.say(r.runs() && r.startsWith("\x8d\x76\x00"), Nop) }},
	"INT3 is a NOP":        {64, hides, true, func(r *reading) { r.say(r.code[0] == 0xcc, Nop) }},
	"a jump is a NOP":      {32, hides, true, func(r *reading) { r.say(r.in(model.DirectJump), Nop) }},
	"half of MPX": {64, hides, false, func(r *reading) {
		r.say(r.HintName() == "an MPX instruction", Effect)
		r.say(r.runs() && r.startsWith("\x66\x0f\x1b\x04"), Nop)
	}},
	"stale REX.B exchanges": {64, invents, false, func(r *reading) { r.say(r.startsWith("\x41\x66\x90"), Effect) }},
	"48 90 exchanges":       {64, invents, false, func(r *reading) { r.say(r.startsWith("\x48\x90"), Effect) }},
	"66 90 exchanges":       {32, invents, true, func(r *reading) { r.say(r.startsWith("\x66\x90"), Effect) }},
	"0F 1F loads":           {64, invents, true, func(r *reading) { r.say(r.in(model.LongNop) && r.addressed(), Effect) }},
	"a filler acts":         {32, invents, true, func(r *reading) { r.say(r.Class == oracle.Filler, Effect) }},
	"reads past the end":    {64, "dies", false, func(r *reading) { r.grow(r.code[0] == 0x0f && r.code[:2][1] == 0x1f, 0) }},
	"panics on a long NOP":  {64, "dies", true, func(r *reading) { r.grow(r.in(model.LongNop) && make([]bool, 12)[r.length], 0) }},
	"no such answer":        {64, "reports an error", true, func(r *reading) { r.say(r.has(model.Lock), Skip+1) }},

	// Prefix padding.
	"66 beats REX.W on a call": {64, "wrong length for an instruction with 66 and REX.W", true, func(r *reading) {
		r.grow(r.sized() && r.Is(0, 0xe8) && r.has(model.OperandSize) && r.OperandBits() == 64, -2)
	}},
	"67 shortens a call":      {64, missizes, true, func(r *reading) { r.grow(r.sized() && r.Is(0, 0xe8) && r.has(model.AddressSize), -2) }},
	"no 66 on a call by GOT":  {64, "refuses prefix padding", true, func(r *reading) { r.refuse(r.Is(0, 0xff) && r.has(model.OperandSize)) }},
	"no three 66 on a load":   {64, "refuses prefix padding", true, func(r *reading) { r.refuse(r.sized() && r.prefixes(0x66) > 2) }},
	"no two CS on a compare":  {64, "refuses prefix padding", true, func(r *reading) { r.refuse(r.sized() && r.prefixes(0x2e) > 1) }},
	"no segment before VEX":   {64, "refuses prefix padding", true, func(r *reading) { r.refuse(r.Encoding == model.VEX && r.has(model.Segment)) }},
	"no SS on an ordinary op": {32, "refuses prefix padding", true, func(r *reading) { r.refuse(r.sized() && r.prefixes(0x36) > 0) }},
	"no REP RET":              {64, "refuses prefix padding", true, func(r *reading) { r.refuse(r.startsWith("\xf3\xc3")) }},
	"no hint on a near Jcc":   {32, "refuses prefix padding", true, func(r *reading) { r.refuse(r.Map == 1 && r.Opcode>>4 == 8 && r.has(model.Segment)) }},
	"a second 66 cancels on ADD": {64, missizes, false, func(r *reading) {
		r.grow(r.sized() && r.Is(0, 0x81) && r.prefixes(0x66) == 2 && r.OperandBits() == 16, 2)
	}},
	"a fifth DS is an opcode": {32, "three or more prefixes", true, func(r *reading) { r.accept(r.length > 0 && r.prefixes(0x3e) > 4, 5) }},

	// Long runs of prefixes.
	"LOCK is lost after four prefixes": {64, "accepts LOCK among", false, func(r *reading) { r.forget(0xf0, 4) }},
	"LOCK is lost after ten prefixes":  {32, "accepts LOCK among", false, func(r *reading) { r.forget(0xf0, 10) }},
	"67 is lost after five prefixes":   {32, missizes, true, func(r *reading) { r.forget(0x67, 5) }},
	"66 is lost after six prefixes":    {32, missizes, false, func(r *reading) { r.forget(0x66, 6) }},
	"REX.B is lost after six prefixes": {64, hides, true, func(r *reading) { r.forget(0x41, 6) }},
	"room for four kinds of prefix": {32, "three or more prefixes", false, func(r *reading) {
		r.accept(r.length > 0 && len(slices.Compact(slices.Sorted(slices.Values(r.code[:r.OpcodeAt])))) > 4, 5)
	}},
	"no GS in the eighth place": {64, refuses, false, func(r *reading) { r.refuse(r.runs() && r.OpcodeAt > 7 && r.code[7] == 0x65) }},
	"no two segments": {32, "two segment prefixes", false, func(r *reading) {
		r.refuse(r.runs() && r.prefixes(0x64) > 0 && r.prefixes(0x65) > 0)
	}},

	// SIB bytes.
	"no scale without an index": {64, "refuses an instruction with a SIB", false, func(r *reading) { r.refuse(r.hasSIB() && r.SIB>>3&7 == 4 && r.SIB >= 0x40) }},
	"an index of 5 is no base":  {32, missizes, false, func(r *reading) { r.grow(r.hasSIB() && r.ModRM < 0x40 && r.SIB&0xf8 == 0xa8 && r.SIB&7 != 5, 4) }},
	"no SIB of 9B":              {64, refuses, false, func(r *reading) { r.refuse(r.hasSIB() && r.SIB == 0x9b) }},
	"R13 is a base without mod": {64, missizes, false, func(r *reading) { r.grow(r.hasSIB() && r.ModRM < 0x40 && r.SIB&7 == 5 && r.REX&1 != 0, -4) }},
	"a filler's index is unseen": {32, hides, false, func(r *reading) {
		r.say(r.in(model.LoadAddress) && r.hasSIB() && r.SIB == 0x5e && r.ModRM>>3&7 == 6 && r.Disp == 0, Nop)
	}},

	// Values.
	"no disp8 of 80":      {64, "certain values of a one-byte displacement", false, func(r *reading) { r.refuse(r.runs() && r.dispIs("\x80")) }},
	"no disp8 of 7F":      {32, "certain values of a one-byte displacement", false, func(r *reading) { r.refuse(r.runs() && r.dispIs("\x7f")) }},
	"no 0F in a disp32":   {32, "certain values of a long displacement", false, func(r *reading) { r.refuse(r.addressed() && r.Disp>>16&0xff == 0x0f) }},
	"a disp8 of 66 is 66": {64, missizes, false, func(r *reading) { r.grow(r.length > 0 && r.dispIs("\x66"), 1) }},
	"no jump of CC":       {64, "a jump's distance", false, func(r *reading) { r.refuse(r.in(model.DirectJump) && byte(r.Disp) == 0xcc) }},
	"looks past the end":  {64, "certain bytes after it", false, func(r *reading) { r.refuse(r.runs() && len(r.code) > r.length && r.code[r.length] == 0xf0) }},
	"needs a spare byte":  {32, "nothing after it", true, func(r *reading) { r.refuse(r.runs() && len(r.code) == r.length && r.length < 15) }},

	// Opcodes.
	"no PREFETCHT0": {64, "refuses some encodings of prefetches", false, func(r *reading) { r.refuse(r.runs() && r.Is(1, 0x18) && r.ModRM == 0x08) }},
	"one too long":  {32, "wrong length for 90", true, func(r *reading) { r.grow(r.length > 0, 1) }},
}
