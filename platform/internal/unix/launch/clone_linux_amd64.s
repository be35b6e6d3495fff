#include "go_asm.h"
#include "textflag.h"

#define SYS_rt_sigprocmask 14
#define SYS_clone 56
#define SYS_exit_group 231
#define SIG_SETMASK 2

#define ARGUMENT(n, register) \
	MOVL	(call_args+4*n)(R12), register; \
	MOVQ	(R14)(register*8), register

// func cloneAndCall(r *request) int
TEXT ·cloneAndCall(SB), NOSPLIT, $0-16
	MOVQ	r+0(FP), BX
	MOVQ	$SIG_SETMASK, DI
	LEAQ	request_blocked(BX), SI
	LEAQ	request_mask(BX), DX
	MOVQ	$8, R10
	MOVQ	$SYS_rt_sigprocmask, AX
	SYSCALL
	TESTQ	AX, AX
	JNE	unmasked

	MOVQ	request_flags(BX), DI
	XORL	SI, SI
	LEAQ	request_pidfd(BX), DX
	XORL	R10, R10
	XORL	R8, R8
	MOVQ	$SYS_clone, AX
	SYSCALL
	TESTQ	AX, AX
	JEQ	child

	MOVQ	AX, R12
	MOVQ	$SIG_SETMASK, DI
	LEAQ	request_mask(BX), SI
	XORL	DX, DX
	MOVQ	$8, R10
	MOVQ	$SYS_rt_sigprocmask, AX
	SYSCALL
	MOVQ	R12, AX

unmasked:
	MOVQ	AX, ret+8(FP)
	RET

child:
	MOVL	$1, request_shared(BX)
	MOVQ	request_calls(BX), R12
	MOVQ	request_count(BX), R13
	MOVQ	request_words(BX), R14

next:
	ARGUMENT(0, DI)
	ARGUMENT(1, SI)
	ARGUMENT(2, DX)
	ARGUMENT(3, R10)
	ARGUMENT(4, R8)
	ARGUMENT(5, R9)
	MOVL	call_number(R12), AX
	SYSCALL
	MOVL	call_result(R12), CX
	MOVQ	AX, (R14)(CX*8)
	CMPQ	AX, $-4095
	JCS	worked
	CMPL	call_mayFail(R12), $0
	JEQ	failed
	JMP	passed

worked:
	TESTQ	AX, AX
	JEQ	passed
	MOVL	call_skip(R12), CX
	SUBQ	CX, R13
	IMULQ	$call__size, CX
	ADDQ	CX, R12

passed:
	ADDQ	$call__size, R12
	DECQ	R13
	JNE	next
	JMP	exit

failed:
	MOVQ	request_failure(BX), CX
	NEGQ	AX
	MOVL	R13, failure_left(CX)
	MOVL	AX, failure_errno(CX)

exit:
	MOVQ	$127, DI
	MOVQ	$SYS_exit_group, AX
	SYSCALL
	JMP	exit
