#include "go_asm.h"
#include "textflag.h"

#define SYS_exit_group 94
#define SYS_rt_sigprocmask 135
#define SYS_clone 220
#define SIG_SETMASK 2

#define ARGUMENT(n, register) \
	MOVWU	(call_args+4*n)(R10), register; \
	MOVD	(R12)(register<<3), register

// func cloneAndCall(r *request) int
TEXT ·cloneAndCall(SB), NOSPLIT, $0-16
	MOVD	r+0(FP), R9
	MOVD	$SIG_SETMASK, R0
	ADD	$request_blocked, R9, R1
	ADD	$request_mask, R9, R2
	MOVD	$8, R3
	MOVD	$SYS_rt_sigprocmask, R8
	SVC
	CBNZ	R0, unmasked

	MOVD	request_flags(R9), R0
	MOVD	ZR, R1
	ADD	$request_pidfd, R9, R2
	MOVD	ZR, R3
	MOVD	ZR, R4
	MOVD	$SYS_clone, R8
	SVC
	CBZ	R0, child

	MOVD	R0, R10
	MOVD	$SIG_SETMASK, R0
	ADD	$request_mask, R9, R1
	MOVD	ZR, R2
	MOVD	$8, R3
	MOVD	$SYS_rt_sigprocmask, R8
	SVC
	MOVD	R10, R0

unmasked:
	MOVD	R0, ret+8(FP)
	RET

child:
	MOVD	$1, R0
	MOVW	R0, request_shared(R9)
	MOVD	request_calls(R9), R10
	MOVD	request_count(R9), R11
	MOVD	request_words(R9), R12

next:
	ARGUMENT(0, R0)
	ARGUMENT(1, R1)
	ARGUMENT(2, R2)
	ARGUMENT(3, R3)
	ARGUMENT(4, R4)
	ARGUMENT(5, R5)
	MOVWU	call_number(R10), R8
	SVC
	MOVWU	call_result(R10), R1
	MOVD	R0, (R12)(R1<<3)
	CMN	$4095, R0
	BCC	worked
	MOVWU	call_mayFail(R10), R1
	CBZ	R1, failed
	B	passed

worked:
	CBZ	R0, passed
	MOVWU	call_skip(R10), R1
	SUB	R1, R11
	MOVD	$call__size, R2
	MADD	R1, R10, R2, R10

passed:
	ADD	$call__size, R10
	SUB	$1, R11
	CBNZ	R11, next
	B	exit

failed:
	MOVD	request_failure(R9), R1
	NEG	R0, R0
	MOVW	R11, failure_left(R1)
	MOVW	R0, failure_errno(R1)

exit:
	MOVD	$127, R0
	MOVD	$SYS_exit_group, R8
	SVC
	B	exit
