"""The host's limits under which Go may fail to get memory or a thread, and so abort."""

from __future__ import annotations

import os
import sys

_ROOMY_ADDRESS_SPACE, _ROOMY_DATA, _ROOMY_PROCESSES = 4 << 30, 1 << 30, 256


def tight_limits() -> str:
    """Name those that are in force, if any."""
    if sys.platform != "linux":
        return ""
    import resource

    kinds = resource.RLIMIT_AS, resource.RLIMIT_DATA, resource.RLIMIT_NPROC
    space, data, processes = [resource.getrlimit(kind)[0] for kind in kinds]
    mapped = _first_number("/proc/self/statm") * resource.getpagesize() if space >= 0 else 0
    found = []
    if 0 <= space < mapped + _ROOMY_ADDRESS_SPACE:
        found.append(f"the address space limit (RLIMIT_AS, ulimit -v) is {space} bytes")
    if 0 <= data < _ROOMY_DATA:
        found.append(f"the data size limit (RLIMIT_DATA, ulimit -d) is {data} bytes")
    if 0 <= processes < _ROOMY_PROCESSES:
        found.append(f"the process limit (RLIMIT_NPROC, ulimit -u) is {processes}")
    if 0 < (processes := _first_number("/sys/fs/cgroup/pids.max")) < _ROOMY_PROCESSES:
        found.append(f"the cgroup's process limit (pids.max) is {processes}")
    return " and ".join(found)


def _first_number(path: str) -> int:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return 0
    try:
        word = os.read(descriptor, 64).partition(b" ")[0].strip()
    finally:
        os.close(descriptor)
    return int(word) if word.isdigit() else 0
