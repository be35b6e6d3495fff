"""Forks at every moment of other threads' jobs. Each fork lives on, and never calls exec.

A fork that held a descriptor of a job would make that job time out.
"""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pinfold

# What it leaves has closed its output, so only the end of file ends the job.
LEAVES_ONE = "trap '' HUP; sleep 50 <&- >&- 2>&- &"
JOBS = [
    lambda: pinfold.run(["sleep", ".01"], timeout=10),
    lambda: pinfold.run(["cat"], input="x" * 100_000, timeout=10),
    lambda: pinfold.run(LEAVES_ONE, until="eof", timeout=10),
    lambda: pinfold.run(LEAVES_ONE, until="eof", pty=True, timeout=10),
]
if sys.argv[1:] == ["warm"]:
    pinfold.run("true")

forks = []
with ThreadPoolExecutor(32) as threads:
    pending = [threads.submit(job) for _ in range(16) for job in JOBS]
    while len(forks) < 100 and not all(result.done() for result in pending):
        if (fork := os.fork()) == 0:
            time.sleep(50)
            os._exit(0)
        forks.append(fork)
        time.sleep(0.002)
for fork in forks:
    os.kill(fork, signal.SIGKILL)
    os.waitpid(fork, 0)
assert forks
for result in pending:
    assert result.result().outcome == "exited", result.result()
