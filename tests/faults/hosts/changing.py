"""Changes itself after its first call, and checks that the next command gets the change.

Usage: changing.py CHANGE PROBE. What the shell script PROBE prints through pinfold must be
what it prints as a plain child, and must not be what it printed before.
"""

import ctypes
import os
import resource
import struct
import subprocess
import sys

import pinfold

libc = ctypes.CDLL(None, use_errno=True)
CLONE_NEWNS, CLONE_NEWUTS, CLONE_NEWIPC, CLONE_NEWNET = 0x20000, 0x4000000, 0x8000000, 0x40000000
PR_SET_SECCOMP, PR_CAPBSET_DROP, PR_SET_SECUREBITS, PR_SET_NO_NEW_PRIVS = 22, 24, 28, 38
PR_SET_TIMERSLACK, PR_SET_THP_DISABLE, PR_SET_MDWE = 29, 41, 65
CAP_SYS_TIME, SECBIT_NOROOT, ADDR_NO_RANDOMIZE = 25, 1, 0x40000


def call(function, *args):
    result = function(*(ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def prctl(option, *args):
    call(libc.prctl, option, *args, *[0] * (4 - len(args)))


def seccomp():
    allow_all = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
    prctl(PR_SET_SECCOMP, 2, struct.pack("HP", 1, ctypes.addressof(allow_all)))


def landlock():
    create_ruleset, restrict_self, make_directory = 444, 446, 1 << 7
    ruleset = call(libc.syscall, create_ruleset, struct.pack("Q", make_directory), 8, 0)
    call(libc.syscall, restrict_self, ruleset, 0)


def join_keyring():
    keyctl, join_session_keyring = {"x86_64": 250, "aarch64": 219}[os.uname().machine], 1
    call(libc.syscall, keyctl, join_session_keyring, 0)


def chroot():
    os.chroot("root")
    os.chdir("/")


def write(path, text):
    with open(path, "w") as file:
        file.write(text)


CHANGES = {
    "setuid": lambda: os.setuid(65534),
    "setgid": lambda: os.setgid(65534),
    "groups": lambda: os.setgroups([4242]),
    "capabilities": lambda: prctl(PR_CAPBSET_DROP, CAP_SYS_TIME),
    "securebits": lambda: prctl(PR_SET_SECUREBITS, SECBIT_NOROOT),
    "no_new_privs": lambda: prctl(PR_SET_NO_NEW_PRIVS, 1),
    "seccomp": seccomp,
    "landlock": landlock,
    "unshare-mount": lambda: call(libc.unshare, CLONE_NEWNS),
    "unshare-network": lambda: call(libc.unshare, CLONE_NEWNET),
    "unshare-uts-ipc": lambda: call(libc.unshare, CLONE_NEWUTS | CLONE_NEWIPC),
    "chroot": chroot,
    "rlimit": lambda: resource.setrlimit(resource.RLIMIT_CPU, (1000, 2000)),
    "rlimit-files": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 400)),
    "nice": lambda: os.nice(1),
    "affinity": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
    "umask": lambda: os.umask(0o057),
    "cgroup": lambda: write("cgroup/cgroup.procs", "0"),
    "oom_score_adj": lambda: write("/proc/self/oom_score_adj", "777"),
    "coredump_filter": lambda: write("/proc/self/coredump_filter", "1"),
    "huge-pages": lambda: prctl(PR_SET_THP_DISABLE, 1),
    "timer-slack": lambda: prctl(PR_SET_TIMERSLACK, 77_000),
    "mdwe": lambda: prctl(PR_SET_MDWE, 1),
    "personality": lambda: call(libc.personality, ADDR_NO_RANDOMIZE),
    "keyring": join_keyring,
    "second-keyring": join_keyring,
}

change, probe = sys.argv[1:]
# The pool holds an idle keeper, and a job from before the change is running.
earlier = pinfold.start("sleep 50", grace=0)
before = pinfold.run(probe).stdout
CHANGES[change]()
expected = subprocess.run(probe, shell=True, capture_output=True, text=True, check=False).stdout
assert expected != before, "the probe doesn't see the change"
for _ in range(2):
    after = pinfold.run(probe).stdout
    assert after == expected, set(after.splitlines()) ^ set(expected.splitlines())
result = earlier.stop()
assert (result.outcome, result.cleanup) == ("canceled", "verified"), result
