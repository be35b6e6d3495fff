#include "textflag.h"

TEXT getrlimit<>(SB), NOSPLIT, $0-0
	JMP	libc_getrlimit(SB)

GLOBL	·getrlimit(SB), RODATA, $8
DATA	·getrlimit(SB)/8, $getrlimit<>(SB)
