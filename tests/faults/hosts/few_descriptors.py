"""Makes a process's first call with each count of free descriptors, in a fork for each."""

import errno
import os
import resource
import sys
import traceback

import pinfold

WORKED, REFUSED = 0, 10


def first_call(spare):
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
    taken = []
    try:
        while True:
            taken.append(os.dup(0))
    except OSError:
        for descriptor in taken[:spare]:
            os.close(descriptor)
    mark = f"started-{spare}"
    try:
        assert pinfold.run(f"printf x >>{mark}; echo hi").stdout == "hi\n"
        return WORKED
    except (OSError, pinfold.PinfoldError) as error:
        assert os.strerror(errno.EMFILE).lower() in str(error).lower(), error
    finally:
        for descriptor in taken[spare:]:
            os.close(descriptor)
    assert not os.path.exists(mark)
    assert pinfold.run("echo recovered").stdout == "recovered\n"
    return REFUSED


statuses = []
while statuses.count(WORKED) < 2 and len(statuses) < 60:
    if os.fork() == 0:
        try:
            sys.exit(first_call(len(statuses)))
        except Exception:
            traceback.print_exc(limit=-3)
            sys.exit(1)
    statuses.append(os.waitstatus_to_exitcode(os.wait()[1]))
assert set(statuses) == {WORKED, REFUSED}, statuses
