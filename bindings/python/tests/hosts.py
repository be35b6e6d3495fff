"""Processes for the tests: trees to end, and new Pythons to be the host.

PINFOLD_TRANSPORT chooses the transport for a whole run of the tests.
"""

import asyncio
import functools
import os
import subprocess
import sys
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parents[2]
TRANSPORT = os.environ.get("PINFOLD_TRANSPORT") or "library"
PATIENCE = 20

# Leaves a process in a session of its own, and names it in the file `pid`.
DETACH = "setsid sh -c 'echo $$ >new; mv new pid; exec sleep 50' &"
READY = "until [ -e pid ]; do sleep 0.01; done"
TREE = f"{DETACH} {READY}; echo ready; wait"
# Only SIGKILL ends this one, so its cleanup takes the whole grace.
DEAF_TREE = f"trap '' TERM; {TREE}"


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def detached_pid():
    until(Path("pid").exists)
    return int(Path("pid").read_text())


async def tree_is_up():
    await asyncio.to_thread(detached_pid)


def is_gone(pid):
    return not Path(f"/proc/{pid}").exists()


def tree_is_gone():
    return is_gone(detached_pid())


def descriptors():
    return len(os.listdir("/proc/self/fd"))


def python(*arguments):
    """Run a new Python, in which a warning is an error."""
    environment = {**os.environ, "PYTHONPATH": f"{TESTS.parent}:{TESTS}:{ROOT}/examples/python"}
    if TRANSPORT == "library":
        environment.pop("PINFOLD_TRANSPORT", None)  # A forked child must be free to choose.
    flags = ["-W", "error", "-W", "ignore:This process:DeprecationWarning"]
    return subprocess.run(
        [sys.executable, *flags, *arguments],
        env=environment,
        input="from the host",
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )


def in_new_host(test):
    """Run a test in a Python of its own, which must end quietly."""

    @functools.wraps(test)
    def run(**parameters):
        host = python(
            "-c",
            "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
            f"from {test.__module__} import {test.__name__} as test\n"
            f"test.__wrapped__(**{parameters!r})",
        )
        assert (host.returncode, host.stderr) == (0, ""), host.stderr

    return run


def on_a_loop(test):
    @functools.wraps(test)
    def run(**parameters):
        asyncio.run(test(**parameters))

    return run
