#include "textflag.h"

TEXT ·planted(SB), NOSPLIT, $0
	XORL AX, AX
	WORD $0 // zero fill
	RET
