package model

// A form says what follows an opcode. The tables below spell it with one
// letter an opcode, sixteen to a row, as the manuals' opcode maps are laid out.
type form = byte

const (
	bare       form = '.'
	modRM      form = 'm'
	modRMByte  form = 'B' // ModRM and imm8
	modRMWord  form = 'Z' // ModRM and imm16 or imm32, by operand size
	modRMShort form = 'W' // ModRM and imm16
	modRMLong  form = 'D' // ModRM and imm32
	unary      form = 'u' // F6, F7: ModRM, and an immediate for TEST alone
	control    form = 'c' // MOV of a control or debug register: ModRM whose mod is ignored
	bitField   form = 'q' // 0F 78: ModRM, and two imm8 for EXTRQ and INSERTQ
	undecided  form = 'U' // UD0 and UD1: ModRM, on some CPUs only
	immByte    form = 'b'
	imm16      form = 'w'
	immWord    form = 'z' // imm16 or imm32
	immFull    form = 'v' // imm16, imm32 or imm64
	relByte    form = 'j'
	relWord    form = 'J'
	offset     form = 'o' // an address
	far        form = 'f' // imm16 or imm32, and a selector
	enter      form = 'e' // imm16 and imm8
	escape     form = '+' // 0F, 0F 38, 0F 3A
	vector     form = 'V' // ModRM, or the start of VEX, EVEX or XOP
	prefix     form = 'p'
	undefined  form = '!'
)

// layouts spells out each form. A table, because a switch on the form is mispredicted.
var layouts = [256]struct {
	immediate [4]uint8 // in bytes, by Inst.operandSize
	hasModRM  bool
	irregular bool // see Inst.irregularBytes
	relative  bool // the immediate is a branch's displacement
}{
	modRM:      {hasModRM: true},
	control:    {hasModRM: true},
	modRMByte:  {hasModRM: true, immediate: [4]uint8{1, 1, 1, 1}},
	modRMWord:  {hasModRM: true, immediate: [4]uint8{2, 4, 4, 4}},
	modRMShort: {hasModRM: true, immediate: [4]uint8{2, 2, 2, 2}},
	modRMLong:  {hasModRM: true, immediate: [4]uint8{4, 4, 4, 4}},
	unary:      {hasModRM: true, irregular: true},
	bitField:   {hasModRM: true, irregular: true},
	undecided:  {hasModRM: true, irregular: true},
	immByte:    {immediate: [4]uint8{1, 1, 1, 1}},
	imm16:      {immediate: [4]uint8{2, 2, 2, 2}},
	enter:      {immediate: [4]uint8{3, 3, 3, 3}},
	immWord:    {immediate: [4]uint8{2, 4, 4, 4}},
	immFull:    {immediate: [4]uint8{2, 4, 8, 8}},
	far:        {immediate: [4]uint8{4, 6, 6, 6}},
	offset:     {irregular: true},
	relByte:    {relative: true, immediate: [4]uint8{1, 1, 1, 1}},
	relWord:    {relative: true, irregular: true},
}

const oneByteForms = "" +
	"mmmmbz..mmmmbz.+" + // 00
	"mmmmbz..mmmmbz.." + // 10
	"mmmmbzp.mmmmbzp." + // 20
	"mmmmbzp.mmmmbzp." + // 30
	"................" + // 40
	"................" + // 50
	"..VmppppzZbB...." + // 60
	"jjjjjjjjjjjjjjjj" + // 70
	"BZBBmmmmmmmmmmmV" + // 80
	"..........f....." + // 90
	"oooo....bz......" + // A0
	"bbbbbbbbvvvvvvvv" + // B0
	"BBw.VVBZe.w..b.." + // C0
	"mmmmbb..mmmmmmmm" + // D0
	"jjjjbbbbJJfj...." + // E0
	"p.pp..uu......mm" //   F0

// droppedIn64 lists the one-byte opcodes that 64-bit mode does not have.
// APX reuses D5: see Inst.extension.
const droppedIn64 = "\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x60\x61\x82\x9a\xce\xd4\xd5\xd6\xea"

const twoByteForms = "" +
	"mmmm!.....!.!m.B" + // 00
	"mmmmmmmmmmmmmmmm" + // 10
	"cccc!!!!mmmmmmmm" + // 20
	"......!.+!+!!!!!" + // 30
	"mmmmmmmmmmmmmmmm" + // 40
	"mmmmmmmmmmmmmmmm" + // 50
	"mmmmmmmmmmmmmmmm" + // 60
	"BBBBmmm.qm!!mmmm" + // 70
	"JJJJJJJJJJJJJJJJ" + // 80
	"mmmmmmmmmmmmmmmm" + // 90
	"...mBmmm...mBmmm" + // A0
	"mmmmmmmmmUBmmmmm" + // B0
	"mmBmBBBm........" + // C0
	"mmmmmmmmmmmmmmmm" + // D0
	"mmmmmmmmmmmmmmmm" + // E0
	"mmmmmmmmmmmmmmmU" //   F0

// firstByteForms is oneByteForms outside and inside 64-bit mode.
var firstByteForms = func() (forms [2][256]form) {
	copy(forms[0][:], oneByteForms)
	forms[1] = forms[0]
	for _, op := range []byte(droppedIn64) {
		forms[1][op] = undefined
	}
	for rex := 0x40; rex <= 0x4f; rex++ {
		forms[1][rex] = prefix
	}
	return forms
}()

// legacyPrefixes is zero for a REX.
var legacyPrefixes = [256]Prefixes{
	0x66: OperandSize, 0x67: AddressSize, 0xf0: Lock, 0xf2: RepNE, 0xf3: Rep,
	0x26: Segment, 0x2e: Segment, 0x36: Segment, 0x3e: Segment, 0x64: Segment, 0x65: Segment,
}

// vectorForm gives the form of an opcode in a map of VEX, EVEX or XOP.
func vectorForm(encoding Encoding, opcodeMap uint8, opcode byte) form {
	if encoding == XOP {
		switch opcodeMap {
		case 8:
			return modRMByte
		case 9:
			return modRM
		case 10:
			return modRMLong
		}
		return undefined
	}
	switch opcodeMap {
	case 0:
		if opcode&0xfe == 0x74 && encoding == VEX {
			return relByte // JKZD and JKNZD of Knights Corner
		}
	case 1:
		if opcode&0xfe == 0x84 && encoding == VEX {
			return relWord // the same
		}
		if opcode == 0x77 && encoding == VEX {
			return bare
		}
		if opcode&0xfc == 0x70 || opcode == 0xc2 || opcode >= 0xc4 && opcode <= 0xc6 {
			return modRMByte
		}
		return modRM
	case 2, 5, 6:
		return modRM
	case 3:
		return modRMByte
	}
	return undefined
}

// displacementBytes gives the size of the displacement that a ModRM byte asks
// for, with 16-bit addresses and with wider ones. A SIB byte can ask for one too.
var displacementBytes = func() (sizes [2][256]uint8) {
	for modrm := range 256 {
		switch mod, rm := modrm>>6, modrm&7; {
		case mod == 1:
			sizes[0][modrm], sizes[1][modrm] = 1, 1
		case mod == 2:
			sizes[0][modrm], sizes[1][modrm] = 2, 4
		case mod == 0 && rm == 6:
			sizes[0][modrm] = 2
		case mod == 0 && rm == 5:
			sizes[1][modrm] = 4
		}
	}
	return sizes
}()
