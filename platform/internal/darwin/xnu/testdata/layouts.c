// The numbers that package xnu takes from the SDK's headers. `make test-macos`
// compiles this for both architectures.
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/proc_info.h>
#include <sys/resource.h>

#define IS(value, number) _Static_assert((value) == (number), #value)

IS(POSIX_SPAWN_SETSIGDEF, 0x4);
IS(POSIX_SPAWN_SETSIGMASK, 0x8);
IS(POSIX_SPAWN_SETEXEC, 0x40);
IS(POSIX_SPAWN_SETSID, 0x400);
IS(POSIX_SPAWN_CLOEXEC_DEFAULT, 0x4000);
IS(sizeof(posix_spawnattr_t), 8);
IS(sizeof(posix_spawn_file_actions_t), 8);
IS(sizeof(sigset_t), 4);
IS(sizeof(siginfo_t), 104);
IS(O_EXEC, 0x40000000);

IS(PROC_PIDT_SHORTBSDINFO, 13);
IS(sizeof(struct proc_bsdshortinfo), 64);
IS(RUSAGE_INFO_V2, 2);
IS(sizeof(struct rusage_info_v2), 160);
IS(offsetof(struct rusage_info_v2, ri_user_time), 16);
IS(offsetof(struct rusage_info_v2, ri_phys_footprint), 72);
IS(offsetof(struct rusage_info_v2, ri_child_user_time), 96);

IS(PROC_PIDLISTFDS, 1);
IS(PROX_FDTYPE_SOCKET, 2);
IS(PROC_PIDFDSOCKETINFO, 3);
IS(SOCKINFO_TCP, 2);
IS(TSI_S_LISTEN, 1);
IS(sizeof(struct proc_fdinfo), 8);
IS(sizeof(struct socket_fdinfo), 792);
IS(offsetof(struct socket_fdinfo, psi.soi_kind), 256);
IS(offsetof(struct socket_fdinfo, psi.soi_proto.pri_tcp.tcpsi_ini.insi_lport), 268);
IS(offsetof(struct socket_fdinfo, psi.soi_proto.pri_tcp.tcpsi_state), 344);
