"""Stand-ins for the command runners of existing agents."""

import sys

from ._result import CommandError
from .aio import run

__all__ = ["run_shell"]


async def run_shell(command: str, cwd: str, timeout: float | None) -> tuple[int, str, str]:
    """Run a shell command as FrontierAgent's `run_shell` does, and return code, stdout and stderr.

    It waits for the output to end, and not only for the shell. A signal is a
    negative code. At the timeout, everything is killed and TimeoutError is
    raised. A background process with its output redirected lives on until
    this process ends.
    """
    if timeout is not None and timeout <= 0:
        raise TimeoutError(f"the command timed out after {timeout} s")
    result = await run(
        command or ":",
        shell=None if sys.platform == "win32" else "/bin/sh",
        unattended=False,
        cwd=cwd,
        timeout=timeout,
        grace=0,
        stdin="inherit",
        until="eof",
        on_leftovers="keep",
        max_output_bytes=None,
    )
    if result.outcome == "timed_out":
        raise TimeoutError(f"the command timed out after {timeout} s")
    if result.exit_code is not None:
        return result.exit_code, result.stdout, result.stderr
    if result.signal_number is not None:
        return -result.signal_number, result.stdout, result.stderr
    raise CommandError(result)
