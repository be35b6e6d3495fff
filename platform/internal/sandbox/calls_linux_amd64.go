package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

var plainOpen = []uint32{unix.SYS_OPEN}
