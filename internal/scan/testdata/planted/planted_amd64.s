#include "textflag.h"

TEXT ·planted(SB), NOSPLIT, $0
	XORL AX, AX
	LONG $0x0026748d // the 4-byte filler of 32-bit code
	RET
