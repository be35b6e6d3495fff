#include "textflag.h"

#define SYS_getrlimit 97
#define RLIMIT_NOFILE 7

// func read(limit *[2]uint64)
TEXT ·read(SB), NOSPLIT, $0-8
	MOVQ	$RLIMIT_NOFILE, DI
	MOVQ	limit+0(FP), SI
	MOVQ	$SYS_getrlimit, AX
	SYSCALL
	RET
