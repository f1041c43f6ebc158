//go:build linux || darwin

#include "go_asm.h"
#include "textflag.h"

// The layout of oracle.Input.
#define INPUT_LEN 31
#define INPUT_SIZE 32

GLOBL ·loopEntry(SB), NOPTR|RODATA, $8
DATA ·loopEntry(SB)/8, $loop<>(SB)

// void loop(Loop *l), in the System V calling convention, on the C stack.
TEXT loop<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ BX
	PUSHQ R12
	PUSHQ R13
	PUSHQ R14
	PUSHQ R15 // only to align the stack to 16 bytes
	MOVQ  DI, BX
	MOVQ  Loop_inputs(BX), R12
	MOVQ  Loop_inputs+8(BX), R13
	LEAQ  Loop_replies(BX), R14
	JMP   test

next:
	MOVQ    Loop_CodeAt(BX), AX
	MOVQ    R12, (AX)
	MOVQ    Loop_SizeAt(BX), AX
	MOVBQZX INPUT_LEN(R12), CX
	MOVQ    CX, (AX)
	MOVQ    Loop_Args+0(BX), DI
	MOVQ    Loop_Args+8(BX), SI
	MOVQ    Loop_Args+16(BX), DX
	MOVQ    Loop_Args+24(BX), CX
	MOVQ    Loop_Args+32(BX), R8
	MOVQ    Loop_Args+40(BX), R9
	MOVQ    Loop_Func(BX), AX
	CALL    AX
	MOVQ    AX, Reply_Value(R14)
	MOVQ    Loop_Output(BX), AX
	MOVOU   (AX), X0
	MOVOU   16(AX), X1
	MOVOU   X0, Reply_Output(R14)
	MOVOU   X1, Reply_Output+16(R14)
	ADDQ    $INPUT_SIZE, R12
	ADDQ    $Reply__size, R14

test:
	DECQ R13
	JGE  next
	POPQ R15
	POPQ R14
	POPQ R13
	POPQ R12
	POPQ BX
	RET
