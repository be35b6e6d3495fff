// Package xnu makes the macOS calls that x/sys lacks, and decides nothing.
//
// testdata/layouts.c checks the numbers that the SDK has. The rest comes from xnu's
// source, at https://github.com/apple-oss-distributions/xnu:
//
//   - bsd/sys/proc_info_private.h: proc_uniqidentifierinfo, which is private, so a later macOS could change it.
//   - bsd/kern/proc_info.c: zombies and other users' processes can be read, and an audit token needs only a pid and a version.
//   - libsyscall/wrappers/libproc/libproc.c: how libproc returns errors.
//   - bsd/kern/kern_fork.c: pids go in turn, and p_uniqueid survives exec.
//   - bsd/kern/kern_exec.c: POSIX_SPAWN_SETSIGDEF also clears a signal's flags.
//   - bsd/kern/kern_exit.c: waitid with WNOWAIT, and that orphans go to launchd.
//   - bsd/kern/sys_generic.c: poll reports a hang-up only when asked for input.
//   - bsd/kern/uipc_usrreq.c: LOCAL_PEERCRED works on a socket pair.
//
// Seatbelt has no published source. Its calls and rules follow what other open-source
// programs use and have measured.
package xnu
