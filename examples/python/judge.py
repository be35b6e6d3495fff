"""Judge 200 submissions in parallel, each in a sandbox of its own and under limits.

The task is to add the numbers on stdin. Run it as `python judge.py`, or `python judge.py --ray`.
"""

import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pinfold

PYTHON = os.path.realpath(sys.executable)  # Not a virtual environment's.
NUMBERS, SUM = "20 22\n", "42\n"
RULES: pinfold.Options = {
    # A submission sees its own folder, Python and the system's programs, and has no network.
    "sandbox": {"read": [sys.base_prefix]},
    "timeout": 3,
    "max_cpu_time": 0.25,
    "max_memory_bytes": 64 << 20,
    "max_processes": 8,
    "max_file_bytes": 1 << 20,
    "max_output_bytes": 64 << 10,
    "on_overflow": "stop",
}

RIGHT = "print(sum(map(int, input().split())))"
FAULTY = {
    "wrong_answer": "print(max(map(int, input().split())))",
    "crash": "import os; os.abort()",
    "timed_out": "import time; time.sleep(30)",
    "cpu_limit": "while True: pass",
    "memory_limit": "import time; table = b'x' * (256 << 20); time.sleep(30)",
    "process_limit": "import os, time; [os.fork() for _ in range(4)]; time.sleep(30)",
    "output_limit": "while True: print('x' * 1000)",
    # Python ignores SIGXFSZ, where a compiled program dies of it.
    "file_limit": "import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
    "open('scratch', 'wb').write(bytes(2 << 20))",
}


def make_submissions(count: int) -> list[tuple[str, str]]:
    """Stand in for a model: return programs, each after the verdict that it deserves."""
    mix = [*FAULTY.items(), *[("accepted", RIGHT)] * 92]
    return [mix[number % len(mix)] for number in range(count)]


def judge(source: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        options: pinfold.Options = {"cwd": folder, "input": NUMBERS, **RULES}
        result = pinfold.run([PYTHON, "-I", "-S", "-c", source], **options)
    if result.outcome not in ("exited", "signaled"):
        return result.outcome  # It names the limit.
    if not result.ok:
        return "crash"
    return "accepted" if result.stdout == SUM else "wrong_answer"


def judge_here(sources: list[str]) -> list[str]:
    # One for each core, since submissions that wait for a core would time out unfairly.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(judge, sources))


def judge_on_ray(sources: list[str]) -> list[str]:
    import ray

    # Ray would otherwise run a submission again when its worker dies.
    judge_remotely = ray.remote(max_retries=0)(judge)
    return list(ray.get([judge_remotely.remote(source) for source in sources]))


if __name__ == "__main__":
    judge_all = judge_on_ray if "--ray" in sys.argv else judge_here
    verdicts = judge_all([source for _, source in make_submissions(200)])
    for verdict, count in Counter(verdicts).most_common():
        print(f"{count:4} {verdict}")
