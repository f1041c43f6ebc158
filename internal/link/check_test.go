package link

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/oracle"
)

// The addresses in a made-up static program.
const (
	codeAt, symbolAt, getAddrAt = 0x401000, 0x400100, 0x400200
	gotAt, finderAt             = 0x402000, 0x400300
	variableAt, blockSize       = 0x14, 0x30
)

// The words of its GOT.
const (
	addressSlot = 2 * iota
	offsetSlot
	negatedSlot
	generalSlot
	localSlot
	descriptorSlot
	moduleDescriptorSlot
	getAddrSlot
	slots
)

// linkByHand makes a program of one template, with each field filled in as its name says.
func linkByHand(t *testing.T, s *Sequence, from template) *Program {
	t.Helper()
	word := uint64(s.Mode / 8)
	slot := func(n uint64) uint64 { return gotAt + n*word }
	code := slices.Clone(from.code)
	for _, f := range from.fields {
		end := uint64(codeAt + len(code))
		if i := slices.IndexFunc(from.joints, func(j joint) bool { return j.at > f.at }); i >= 0 {
			end = uint64(codeAt + from.joints[i].at)
		}
		origin, addend := end, uint64(s.Addend)
		if s.Mode == oracle.Mode32 {
			origin = gotAt
		}
		value, known := map[string]uint64{
			"address": symbolAt, "relative": symbolAt - end, "from-got": symbolAt - origin, "get-addr": getAddrAt - end, "pltoff": 1<<64 + getAddrAt - gotAt,
			"slot": slot(addressSlot) + addend - origin, "got-slot": slot(addressSlot) + addend - origin, "slot-address": slot(addressSlot) + addend,
			"tpoff": variableAt + addend - blockSize, "negated-tpoff": blockSize - variableAt, "dtpoff": variableAt + addend,
			"tp-slot": slot(offsetSlot) - origin, "tp-slot-address": slot(offsetSlot), "negated-tp-slot": slot(negatedSlot) - origin,
			"gd-slot": slot(generalSlot) - origin, "ld-slot": slot(localSlot) - origin, "get-addr-slot": slot(getAddrSlot) - origin,
			"descriptor": slot(descriptorSlot) - origin, "module-descriptor": slot(moduleDescriptorSlot) - origin,
		}[f.name]
		if !known {
			t.Fatalf("%s has the field %s", s, f.name)
		}
		copy(code[f.at:f.at+f.size], binary.LittleEndian.AppendUint64(nil, value))
	}

	variable := Target{Value: variableAt}
	file := File{Mode: s.Mode, BlockSize: blockSize, Segments: []Segment{{Address: codeAt, Bytes: code}, {Address: gotAt, Bytes: make([]byte, slots*word), Writable: true},
		{Address: finderAt, Bytes: binary.LittleEndian.AppendUint64([]byte{0x49, 0xbb}, gotAt-finderAt)}},
		Symbols: map[string]uint64{s.Name(): symbolAt, gotFinder: finderAt, getAddrName(s.Mode): getAddrAt},
		Relocations: []Relocation{
			{Address: slot(addressSlot), Addend: symbolAt}, {Address: slot(getAddrSlot), Addend: getAddrAt},
			{slot(offsetSlot), SetThreadOffset, variable, 0}, {slot(negatedSlot), SetNegatedOffset, variable, 0},
			{slot(generalSlot), SetModule, variable, 0}, {slot(generalSlot + 1), SetBlockOffset, variable, 0}, {Address: slot(localSlot), Sets: SetModule},
			{slot(descriptorSlot), SetDescriptor, variable, 0}, {Address: slot(moduleDescriptorSlot), Sets: SetDescriptor},
		}}
	if s.TLS {
		file.Symbols[s.Name()] = variableAt
	}
	p, err := Load(file, Static, false)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// someSequences has each form on a few choices of registers.
func someSequences(mode oracle.Mode) (all []Sequence) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, f := range Forms(mode) {
		for n := range 1 + 8*len(f.Registers) {
			s := Sequence{Form: f, Addend: f.Addends()[n%len(f.Addends())]}
			for i, registers := range f.Registers {
				s.On[i] = registers[random.IntN(len(registers))]
			}
			if s.Valid() {
				all = append(all, s)
			}
		}
	}
	return all
}

func TestEachFormAndEachOfItsOutputsDoesWhatTheFormSays(t *testing.T) {
	for _, mode := range modes {
		for _, s := range someSequences(mode) {
			for _, output := range append([]Output{{"unchanged", "the form", s.code}}, s.Outputs...) {
				linked := output.code.with(s.On)
				if fault := s.Check(linkByHand(t, &s, linked), codeAt, len(linked.code)); fault != nil {
					t.Errorf("%d-bit %s, %s: %s", mode, &s, output.Name, fault.Message)
				}
				if len(linked.code) != len(s.Code()) || output.Source == "" {
					t.Errorf("%d-bit %s, %s: it has %d bytes and the source %q", mode, &s, output.Name, len(linked.code), output.Source)
				}
			}
		}
	}
}

func TestAFieldThatIsOffByOneIsWrong(t *testing.T) {
	for _, mode := range modes {
		for _, s := range someSequences(mode) {
			for _, output := range append([]Output{{code: s.code}}, s.Outputs...) {
				linked := output.code.with(s.On)
				for _, f := range linked.fields {
					p := linkByHand(t, &s, linked)
					p.Segments[0].Bytes[f.at]--
					if s.does.value != addressTopHalf && s.Check(p, codeAt, len(linked.code)) == nil { // the top half is zero here, as its neighbours are
						t.Errorf("%d-bit %s, %s: the field %s may be wrong", mode, &s, output.Name, f.name)
					}
				}
			}
		}
	}
}

func TestOutputsThatNoRowLists(t *testing.T) {
	for _, test := range []struct {
		mode     oracle.Mode
		sequence string
		output   pattern
		want     string // in the message, or "" if it is right
	}{
		{64, "call:local", "40 e8 <relative>", ""},
		{64, "call:local", "2e e8 <relative>", ""},
		{64, "call:local", "66 e8 <relative>", "E8"},
		{64, "call:local", "f0 e8 <relative>", "F0 E8"},
		{64, "call:local", "e8 <relative> ; cc", "CC is no instruction that"},
		{64, "call:local", "e8 <relative> ; 66", "cut off"},
		{64, "call:local", "e9 <relative> ; 90", "does not do the call"},
		{64, "call-rex2:local", "d5 00 67 e8 <relative>", "no valid instruction"},
		{64, "jmp:local", "90 ; e9 <relative>", ""},
		{64, "jmp:local", "e9 <relative> ; cc", ""},
		{64, "jmp:local", "e9 <relative> ; fc", "follows the jump"},
		{64, "mov:rcx:local", "b9 <address> ; 66 90", ""},
		{64, "mov:rcx:local", "b9 <address> ; eb 00", ""},
		{64, "mov:rcx:local", "b9 <address> ; 89 c0", "changes %rax"},
		{64, "mov:rcx:local", "d5 00 b9 <address>", "needs APX"},
		{64, "mov:r9:local", "48 c7 c1 <address>", "changes %rcx"},
		{64, "add:rax:local", "90 ; 48 05 <address>", ""},
		{64, "add:rax:local", "48 8d 80 <address>", "wrong flags"},
		{64, "add:rax:local", "40 81 c0 <address>", "wrong value in %rax"},
		{64, "cmp:rax:local", "48 81 e8 <address>", "changes %rax"},
		{64, "lea:rax:local", "48 81 cc <address>", "changes %rsp"},
		{64, "lea:rax:local", "48 8d 05 <relative>", "outside the file"},
		{64, "ie-add:rcx:local", "48 8d 89 <tpoff>", ""},
		{64, "ie-add:r12:local", "4d 8d a4 <tpoff>", "cut off"},
		{64, "ie-add-nf:rax:local", "0f 1f 00 ; 48 81 c0 <tpoff>", "wrong flags"},
		{64, "ie-add-ndd:r28:rcx:local", "62 fc f4 18 81 c4 <tpoff>", "wrong value in %rcx"},
		{64, "gd:local", "65 48 8b 04 25 00 00 00 00 ; 48 8d 80 <tpoff>", "wrong segment"},
		{64, "gd:local", threadPointer64 + "48 8d 80 <dtpoff>", "for the address of the symbol"},
		{64, "gd:local", threadPointer64 + "48 81 c0 <tpoff>", ""},
		{64, "ld:local", "31 c0 ; 64 48 8b 00 ; 48 2d 30 00 00 00 ; 48 8d 80 <dtpoff>", ""},
		{64, "desc:local", "48 c7 c0 <tpoff> ; ff 10", "outside the file"},
		{32, "gd-got:ecx:local", threadPointer32 + "03 83 <tp-slot>", "outside the file"},
		{32, "ld:local", threadPointer32 + "90 ; 8d 74 26 01 ; 8d 80 <tpoff>", "changes %esi"},
		{32, "mov:eax:ebx:local", "89 83 <got-slot>", "writes to memory"},
	} {
		s, err := Parse(test.sequence, false, test.mode)
		if err != nil {
			s, err = Parse(test.sequence, true, test.mode)
		}
		if err != nil {
			t.Fatal(err)
		}
		linked := test.output.with(s.On)
		message := ""
		if fault := s.Check(linkByHand(t, &s, linked), codeAt, len(linked.code)); fault != nil {
			message = fault.Message
		}
		if !strings.Contains(message, test.want) || test.want == "" && message != "" {
			t.Errorf("%s as %s: got %q, want %q", test.sequence, test.output, message, test.want)
		}
	}
}

func TestTextRoundTrips(t *testing.T) {
	for _, mode := range modes {
		for _, s := range someSequences(mode) {
			if again, err := Parse(strings.ToUpper(s.String()), s.TLS, mode); err != nil || again != s {
				t.Errorf("%s: %v", &s, err)
			}
		}
	}
}

func TestFindTellsWherePaddingMayStand(t *testing.T) {
	for _, test := range []struct {
		sequence, code string
		want           Place
	}{
		{"gd-large:rbx:local", "fc 488d3d00000000 48b80000000000000000 4801d8 ffd0 fc", Place{1, 23, 0}},
		{"gd-large:rbx:local", "fc 488d3d00000000 48b80000000000000000 2e2e4801d8 ffd0", Place{1, 25, 18}},
		{"ld:local", "fc 488d3d00000000 6690 e800000000 488d8000000000", Place{1, 22, 8}},
		{"ld:local", "fc 488d3d00000000 e800000000 6690 488d8000000000", Place{1, 22, 0}},
		{"ld:local", "fc 488d3d00000000 fc e800000000 488d8000000000", Place{}},
	} {
		s, _ := Parse(test.sequence, true, oracle.Mode64)
		code, _ := hex.DecodeString(strings.ReplaceAll(test.code, " ", ""))
		if got, _ := s.Find(code, []int{4}, 0); got != test.want {
			t.Errorf("%s in %s: got %v, want %v", test.sequence, test.code, got, test.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("lea:rax:local:8", false)
	f.Add("gd-large:r15:imported", true)
	f.Fuzz(func(t *testing.T, text string, tls bool) {
		for _, mode := range modes {
			if s, err := Parse(text, tls, mode); err == nil {
				if again, err := Parse(s.String(), tls, mode); err != nil || again != s || len(s.Code()) == 0 {
					t.Errorf("%q comes back as %s: %v", text, &s, err)
				}
			}
		}
	})
}

// Whatever a linker writes must get a verdict.
func FuzzCheck(f *testing.F) {
	f.Add(uint(0), []byte("\x62\xfc\xf4\x18\x81\xc4\x00\x00\x00\x00"))
	f.Add(uint(1), []byte("\x65\xa1\x00\x00\x00\x00\xeb\x00\xff\x10"))
	f.Fuzz(func(t *testing.T, n uint, code []byte) {
		all := Forms(modes[n%2])
		s := Sequence{Form: all[n/2%uint(len(all))]}
		if fault := s.Check(linkByHand(t, &s, template{code: code}), codeAt, len(code)); fault != nil && fault.At > len(code) {
			t.Errorf("the fault is at %d", fault.At)
		}
	})
}
