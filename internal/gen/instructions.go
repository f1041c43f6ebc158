package gen

import (
	"encoding/hex"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
)

// An Instruction is one that generated layouts hold as an op item. None is a NOP or a filler.
type Instruction struct {
	Code string // raw bytes, as NASM encodes it
	Text string // in NASM's syntax
	role role
}

// A role is why an instruction matters: to the one after it, to JCC padding, or to an assembler that looks for NOPs.
type role uint8

const (
	ordinary role = iota
	fuses
	shadows
	transfers
	resemblesNop
	roles // how many there are
)

// Instructions returns the catalogue of a mode.
func Instructions(mode oracle.Mode) (all []Instruction) {
	column := int(mode) / 32
	wide := [...]string{"", "e", "r"}[column]
	sized := strings.NewReplacer("%word", [...]string{"word", "dword", "qword"}[column], "%AX", [...]string{"ax", "eax", "eax"}[column], "%", wide)
	for _, row := range catalogue {
		if code, _ := hex.DecodeString(row.hex[column]); len(code) > 0 {
			all = append(all, Instruction{string(code), sized.Replace(row.text), row.role})
		}
	}
	return all
}

// catalogue has the bytes of each instruction in 16, 32 and 64-bit mode. After % stands a register or size that follows the mode.
var catalogue = []struct {
	role role
	text string
	hex  [3]string
}{
	// Registers only.
	{ordinary, "cld", [3]string{"fc", "fc", "fc"}},
	{ordinary, "clc", [3]string{"f8", "f8", "f8"}},
	{ordinary, "cmc", [3]string{"f5", "f5", "f5"}},
	{ordinary, "leave", [3]string{"c9", "c9", "c9"}},
	{ordinary, "push %bp", [3]string{"55", "55", "55"}},
	{ordinary, "pop %bx", [3]string{"5b", "5b", "5b"}},
	{ordinary, "mov %ax, %cx", [3]string{"89c8", "89c8", "4889c8"}},
	{ordinary, "xor %dx, %dx", [3]string{"31d2", "31d2", "4831d2"}},
	{ordinary, "mov cl, 7", [3]string{"b107", "b107", "b107"}},
	{ordinary, "mov ah, cl", [3]string{"88cc", "88cc", "88cc"}},
	{ordinary, "mov cx, 0x1234", [3]string{"b93412", "", ""}},
	{ordinary, "mov ecx, 0x12345678", [3]string{"", "b978563412", "b978563412"}},
	{ordinary, "mov rcx, 0x1122334455667788", [3]string{"", "", "48b98877665544332211"}},
	{ordinary, "mov r9d, r10d", [3]string{"", "", "4589d1"}},
	{ordinary, "push r12", [3]string{"", "", "4154"}},
	{ordinary, "mov sil, dl", [3]string{"", "", "4088d6"}},
	{ordinary, "imul %cx, %dx", [3]string{"0fafca", "0fafca", "480fafca"}},
	{ordinary, "movzx %ax, cl", [3]string{"0fb6c1", "0fb6c1", "480fb6c1"}},

	// Memory, where a segment prefix matters: BP and SP as a base mean SS.
	{ordinary, "mov ax, [bx]", [3]string{"8b07", "", ""}},
	{ordinary, "mov ax, [bp+8]", [3]string{"8b4608", "", ""}},
	{ordinary, "mov [bp+si+0x200], cx", [3]string{"898a0002", "", ""}},
	{ordinary, "mov cl, [bp+di]", [3]string{"8a0b", "678a0b", ""}},
	{ordinary, "mov cl, [bp+si]", [3]string{"", "678a0a", ""}},
	{ordinary, "mov cl, [0x200]", [3]string{"8a0e0002", "8a0d00020000", "8a0c2500020000"}},
	{ordinary, "mov cl, [word 0x200]", [3]string{"", "678a0e0002", ""}},
	{ordinary, "mov al, [0x200]", [3]string{"a00002", "a000020000", ""}},
	{ordinary, "mov cl, [%bp+0x200]", [3]string{"8a8e0002", "8a8d00020000", ""}},
	{ordinary, "mov cl, [ebp+esi*2+8]", [3]string{"678a4c7508", "", ""}},
	{ordinary, "mov cl, [cs:%bx]", [3]string{"2e8a0f", "2e8a0b", ""}},
	{ordinary, "mov eax, [esp+8]", [3]string{"66678b442408", "", ""}},
	{ordinary, "mov ax, [es:bx]", [3]string{"268b07", "", ""}},
	{ordinary, "mov ax, [ds:bp+8]", [3]string{"3e8b4608", "", ""}},
	{ordinary, "mov ax, [fs:bx]", [3]string{"648b07", "", ""}},
	{ordinary, "lea ax, [bx+si+4]", [3]string{"8d4004", "", ""}},
	{ordinary, "mov eax, [%bx]", [3]string{"", "8b03", "8b03"}},
	{ordinary, "mov eax, [%bp+8]", [3]string{"", "8b4508", "8b4508"}},
	{ordinary, "mov [%sp+8], ecx", [3]string{"", "894c2408", "894c2408"}},
	{ordinary, "mov eax, [%bp+%si*2+0x200]", [3]string{"", "8b847500020000", "8b847500020000"}},
	{ordinary, "mov eax, [%bx+%bp*2]", [3]string{"", "8b046b", "8b046b"}},
	{ordinary, "mov eax, [%bp*4+0x200]", [3]string{"", "8b04ad00020000", "8b04ad00020000"}},
	{ordinary, "mov ax, [%bx]", [3]string{"", "668b03", "668b03"}},
	{ordinary, "mov eax, [fs:%bx]", [3]string{"", "648b03", "648b03"}},
	{ordinary, "mov eax, [gs:%bp+8]", [3]string{"", "658b4508", "658b4508"}},
	{ordinary, "lea eax, [%bx+%si*4+4]", [3]string{"", "8d44b304", "8d44b304"}},
	{ordinary, "mov eax, [es:ebx]", [3]string{"", "268b03", ""}},
	{ordinary, "mov eax, [ds:ebp+8]", [3]string{"", "3e8b4508", ""}},
	{ordinary, "mov eax, [ss:ebx]", [3]string{"", "368b03", ""}},
	{ordinary, "mov eax, [bp+8]", [3]string{"", "678b4608", ""}},
	{ordinary, "mov eax, [bx]", [3]string{"", "678b07", ""}},
	{ordinary, "mov eax, [ebx]", [3]string{"", "", "678b03"}},
	{ordinary, "mov r8, [r13+8]", [3]string{"", "", "4d8b4508"}},
	{ordinary, "push %word [%bp+8]", [3]string{"ff7608", "ff7508", "ff7508"}},
	{ordinary, "pop %word [%bx]", [3]string{"8f07", "8f03", "8f03"}},
	{ordinary, "lock add [%bx], %cx", [3]string{"f0010f", "f0010b", "f048010b"}},
	{ordinary, "fld dword [%bp+8]", [3]string{"d94608", "d94508", "d94508"}},

	// Implicit memory operands.
	{ordinary, "movsb", [3]string{"a4", "a4", "a4"}},
	{ordinary, "lodsb", [3]string{"ac", "ac", "ac"}},
	{ordinary, "stosb", [3]string{"aa", "aa", "aa"}},
	{ordinary, "cmpsb", [3]string{"a6", "a6", "a6"}},
	{ordinary, "outsb", [3]string{"6e", "6e", "6e"}},
	{ordinary, "xlatb", [3]string{"d7", "d7", "d7"}},
	{ordinary, "rep movsb", [3]string{"f3a4", "f3a4", "f3a4"}},
	{ordinary, "repne scasb", [3]string{"f2ae", "f2ae", "f2ae"}},

	// Mandatory prefixes, VEX and EVEX.
	{ordinary, "movaps xmm0, xmm1", [3]string{"0f28c1", "0f28c1", "0f28c1"}},
	{ordinary, "addsd xmm0, [%bp+8]", [3]string{"f20f584608", "f20f584508", "f20f584508"}},
	{ordinary, "pshufb xmm1, xmm2", [3]string{"660f3800ca", "660f3800ca", "660f3800ca"}},
	{ordinary, "pshufb mm1, [%bp+8]", [3]string{"0f38004e08", "0f38004d08", "0f38004d08"}},
	{ordinary, "movdqu xmm8, [rsp+16]", [3]string{"", "", "f3440f6f442410"}},
	{ordinary, "vaddps ymm0, ymm1, ymm2", [3]string{"", "c5f458c2", "c5f458c2"}},
	{ordinary, "vmovups xmm0, [%bp+8]", [3]string{"", "c5f8104508", "c5f8104508"}},
	{ordinary, "vpshufb xmm0, xmm1, [%sp+8]", [3]string{"", "c4e27100442408", "c4e27100442408"}},
	{ordinary, "vaddps zmm0, zmm1, [%bp+64]", [3]string{"", "62f17448584501", "62f17448584501"}},

	// Near 15 bytes.
	{ordinary, "mov dword [ebx+esi*4+0x11223344], 0x12345678", [3]string{"6667c784b34433221178563412", "", ""}},
	{ordinary, "mov dword [fs:ebx+esi*4+0x11223344], 0x12345678", [3]string{"646667c784b34433221178563412", "", ""}},
	{ordinary, "lock add dword [ebx+esi*4+0x11223344], 0x12345678", [3]string{"f066678184b34433221178563412", "", ""}},
	{ordinary, "lock add dword [fs:ebx+esi*4+0x11223344], 0x12345678", [3]string{"f06466678184b34433221178563412", "", ""}},
	{ordinary, "mov dword [%bx+0x11223344], 0x12345678", [3]string{"", "c7834433221178563412", "c7834433221178563412"}},
	{ordinary, "mov dword [%sp+0x11223344], 0x12345678", [3]string{"", "c784244433221178563412", "c784244433221178563412"}},
	{ordinary, "lock add dword [%bx+%si*4+0x11223344], 0x12345678", [3]string{"", "f08184b34433221178563412", "f08184b34433221178563412"}},
	{ordinary, "lock add dword [fs:%bx+%si*4+0x11223344], 0x12345678", [3]string{"", "f0648184b34433221178563412", "f0648184b34433221178563412"}},
	{ordinary, "pextrw [%bx+%si*4+0x11223344], xmm1, 1", [3]string{"", "660f3a158cb34433221101", "660f3a158cb34433221101"}},
	{ordinary, "mov qword [rbx+rsi*4+0x11223344], 0x12345678", [3]string{"", "", "48c784b34433221178563412"}},
	{ordinary, "imul rax, [ebx+esi*4+0x11223344], 0x12345678", [3]string{"", "", "67486984b34433221178563412"}},
	{ordinary, "lock add qword [ebx+esi*4+0x11223344], 0x12345678", [3]string{"", "", "f067488184b34433221178563412"}},
	{ordinary, "mov qword [fs:ebx+esi*4+0x11223344], 0x12345678", [3]string{"", "", "646748c784b34433221178563412"}},
	{ordinary, "xacquire lock add qword [ebx+esi*4+0x11223344], 0x12345678", [3]string{"", "", "f2f067488184b34433221178563412"}},
	{ordinary, "lock add qword [fs:ebx+esi*4+0x11223344], 0x12345678", [3]string{"", "", "f06467488184b34433221178563412"}},

	// Those that fuse with a conditional jump, and one that does not.
	{fuses, "cmp %ax, %cx", [3]string{"39c8", "39c8", "4839c8"}},
	{fuses, "test %ax, %ax", [3]string{"85c0", "85c0", "4885c0"}},
	{fuses, "cmp %cx, 5", [3]string{"83f905", "83f905", "4883f905"}},
	{fuses, "cmp %ax, [%bp+8]", [3]string{"3b4608", "3b4508", "483b4508"}},
	{fuses, "add %cx, %dx", [3]string{"01d1", "01d1", "4801d1"}},
	{fuses, "sub %cx, 1", [3]string{"83e901", "83e901", "4883e901"}},
	{fuses, "and %dx, %cx", [3]string{"21ca", "21ca", "4821ca"}},
	{fuses, "dec %cx", [3]string{"49", "49", "48ffc9"}},
	{fuses, "cmp ecx, 0x12345678", [3]string{"", "81f978563412", "81f978563412"}},
	{ordinary, "cmp byte [%bx], 5", [3]string{"803f05", "803b05", "803b05"}},

	// Those that hold off interrupts for one instruction, and two that do not.
	{shadows, "sti", [3]string{"fb", "fb", "fb"}},
	{shadows, "mov ss, %AX", [3]string{"8ed0", "8ed0", "8ed0"}},
	{shadows, "mov ss, [%bx]", [3]string{"8e17", "8e13", "8e13"}},
	{shadows, "mov ss, [%bp+8]", [3]string{"8e5608", "8e5508", "8e5508"}},
	{shadows, "mov ss, [fs:%bx]", [3]string{"648e17", "648e13", "648e13"}},
	{shadows, "mov ss, r8d", [3]string{"", "", "418ed0"}},
	{shadows, "pop ss", [3]string{"17", "17", ""}},
	{ordinary, "cli", [3]string{"fa", "fa", "fa"}},
	{ordinary, "mov es, %AX", [3]string{"8ec0", "8ec0", "8ec0"}},

	// Lookalikes of NOPs, which an assembler must neither shorten to one nor take for padding.
	// In 64-bit mode, a write to a 32-bit register clears its top half.
	{resemblesNop, "xchg eax, eax", [3]string{"", "", "87c0"}},
	{resemblesNop, "xchg ebx, ebx", [3]string{"", "", "87db"}},
	{resemblesNop, "mov eax, eax", [3]string{"", "", "89c0"}},
	{resemblesNop, "mov esi, esi", [3]string{"", "", "89f6"}},
	{resemblesNop, "lea esi, [byte rsi+0]", [3]string{"", "", "8d7600"}},
	{resemblesNop, "xchg r8d, eax", [3]string{"", "", "4190"}},
	{resemblesNop, "xchg r8, rax", [3]string{"", "", "4990"}},
	{resemblesNop, "xchg %cx, %ax", [3]string{"91", "91", "4891"}},
	{resemblesNop, "pause", [3]string{"f390", "f390", "f390"}},
	{resemblesNop, "prefetcht0 [%bx]", [3]string{"0f180f", "0f180b", "0f180b"}},
	{resemblesNop, "fnop", [3]string{"d9d0", "d9d0", "d9d0"}},
	{resemblesNop, "endbr64", [3]string{"", "", "f30f1efa"}},

	// Jumps that need no label. 3E on an indirect one is NOTRACK.
	{transfers, "ret", [3]string{"c3", "c3", "c3"}},
	{transfers, "ret 8", [3]string{"c20800", "c20800", "c20800"}},
	{transfers, "jmp %ax", [3]string{"ffe0", "ffe0", "ffe0"}},
	{transfers, "call %ax", [3]string{"ffd0", "ffd0", "ffd0"}},
	{transfers, "jmp [%bx]", [3]string{"ff27", "ff23", "ff23"}},
	{transfers, "call [%bp+8]", [3]string{"ff5608", "ff5508", "ff5508"}},
	{transfers, "jmp [%bx+%ax*8]", [3]string{"", "ff24c3", "ff24c3"}},
	{transfers, "call [fs:%bx]", [3]string{"", "64ff13", "64ff13"}},
	{transfers, "jmp r11", [3]string{"", "", "41ffe3"}},
	{transfers, "call r11", [3]string{"", "", "41ffd3"}},
}
