"""The host is left as it was, and its jobs end with it."""

import os
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hosts import ROOT, TRANSPORT, TREE, in_new_host, python, tree_is_gone, until

import pinfold


def ignores_sigpipe():
    mask = Path("/proc/self/status").read_text().split("SigIgn:")[1].split()[0]
    return bool(int(mask, 16) >> (signal.SIGPIPE - 1) & 1)


@in_new_host
def test_limits_and_sigpipe_stay():
    limits = 256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert pinfold.run("ulimit -n").stdout == "256\n"
    assert resource.getrlimit(resource.RLIMIT_NOFILE) == limits
    assert ignores_sigpipe()


@in_new_host
def test_timer_slack_stays():
    slack = Path("/proc/self/timerslack_ns")
    before = slack.read_text()
    assert pinfold.run(["cat", slack]).stdout == slack.read_text() == before


@in_new_host
def test_the_memory_of_a_large_output_comes_back():
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

    pinfold.run("true")
    before = resident()
    pinfold.run("head -c 60000000 /dev/zero", encoding="bytes", max_output_bytes=None)
    until(lambda: resident() < before + 20_000_000)
    job = pinfold.start("head -c 60000000 /dev/zero", encoding="bytes", max_output_bytes=None)
    job.wait()
    until(lambda: resident() < before + 140_000_000)  # The Job holds it in Go and in Python.
    del job
    until(lambda: resident() < before + 20_000_000)

    large = {"encoding": "bytes", "max_output_bytes": None}
    with pinfold.Runner(on_leftovers="keep") as runner:
        assert runner.run("head -c 60000000 /dev/zero; sleep 50 &", **large).cleanup == "kept"
        until(lambda: resident() < before + 20_000_000)

    # This one ends only when it is dropped, which closes its input.
    script = "head -c 60000000 /dev/zero >&3; echo written; cat"
    job = pinfold.start(script, stdin="pipe", extra_pipes={3: "output"}, **large)
    job.wait_for(b"written")
    del job
    until(lambda: resident() < before + 20_000_000)


@in_new_host
def test_closed_stdio_can_be_filled_again():
    kept = os.dup(0)
    pinfold.capabilities()
    os.close(0)
    with ThreadPoolExecutor() as other:  # Its files in /proc are not yet open.
        assert other.submit(pinfold.run, "true").result().ok
    os.dup2(kept, 0)
    assert pinfold.run("true").ok
    assert os.read(0, 100) == b"from the host"


def test_own_children_keep_their_lives_and_statuses():
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as running,
        subprocess.Popen("exit 7", shell=True) as ended,
    ):
        pinfold.run(TREE, timeout=0.1)
        assert (running.poll(), ended.wait()) == (None, 7)


def test_import_and_run_load_no_heavy_module():
    use = "pinfold.run('true')" if TRANSPORT == "library" else ""
    host = python("-S", "-c", f"import sys, pinfold\n{use}\nprint(*sys.modules)")
    loaded = set(host.stdout.split())
    assert "pinfold" in loaded
    assert not loaded & {"asyncio", "json", "subprocess", "threading", "typing"}


@pytest.mark.parametrize(
    "start",
    [
        "job = pinfold.start(TREE)",
        "job = pinfold.start(TREE, live=True); next(iter(job))",
        "pinfold.Runner().start(TREE, on_stdout=len)",
        "job = asyncio.run(pinfold.aio.start(TREE, on_stdout=len))",
        "threading.Thread(target=pinfold.run, args=[TREE], daemon=True).start()",
    ],
)
def test_exit_ends_running_jobs_quietly(start):
    imports = "import asyncio, threading, pinfold; from hosts import *"
    host = python("-c", f"{imports}\n{start}\ndetached_pid()")
    assert (host.returncode, host.stderr) == (0, "")
    assert tree_is_gone()


@pytest.mark.parametrize(
    "loop",
    [
        "while True: pinfold.run(['true'])",
        "while True: runner.run('yes | head -c 99999', on_stdout=len)",
        "while True: pinfold.start(['echo'], on_stdout=len).wait()",
        "while True: list(runner.start(['yes'], live=True, timeout=0.05))",
        "while True: pinfold.Shell().run('true').render()",
        "while True: asyncio.run(pinfold.aio.run(['echo'], on_stdout=len))",
    ],
)
def test_exit_is_quiet_while_daemon_threads_make_calls(loop):
    program = f"""
import atexit, asyncio, threading, time
atexit.register(time.sleep, 0.2)  # It runs after pinfold's, and so lets the threads go on.
import pinfold.aio
runner = pinfold.Runner()
def work():
    {loop}
for _ in range(4): threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""
    host = python("-c", program)
    assert (host.returncode, host.stderr) == (0, "")


@pytest.mark.parametrize("megabytes", [500, 1000, 2000])
@in_new_host
def test_host_lives_under_a_low_address_space_limit(megabytes):
    resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)
    try:
        said = pinfold.run(["echo", "alive"]).render()
    except (pinfold.PinfoldError, OSError) as error:
        said = str(error)
    assert said.startswith("alive") or "RLIMIT_AS" in said, said


def test_next_command_has_the_hosts_new_personality():
    program = """
import ctypes, pinfold
for personality in (0, 0x40000):
    ctypes.CDLL(None).personality(personality)
    print(pinfold.run(["cat", "/proc/self/personality"]).stdout, end="")
"""
    assert python("-c", program).stdout == "00000000\n00040000\n"


def test_module_is_the_command():
    host = python("-m", "pinfold", "run", "-c", "echo hi; exit 3")
    assert (host.returncode, host.stdout) == (3, "hi\n")


def test_sigkill_ends_running_jobs():
    start = f"import os, pinfold; pinfold.start({TREE!r}).wait_for('ready')"
    assert python("-c", f"{start}; os.kill(os.getpid(), 9)").returncode == -9
    until(tree_is_gone)


@pytest.mark.parametrize("order", ["import pinfold; {register}", "{register}; import pinfold"])
def test_exit_handler_can_run_a_command(order):
    register = "atexit.register(lambda: print(pinfold.run('echo bye').stdout, end=''))"
    host = python("-c", f"import atexit; {order.format(register=register)}; pinfold.run('true')")
    assert (host.stdout, host.stderr) == ("bye\n", "")


@in_new_host
def test_missing_library_is_named():
    os.environ["PINFOLD_LIBRARY"] = "/no-such-folder/libpinfold.so"
    with pytest.raises(pinfold.KeeperError, match="/no-such-folder/"):
        pinfold.run("true")


def test_dev_server_example():
    host = python(ROOT / "examples/python/dev_server.py")
    assert host.stderr == ""
    reply, log, end = host.stdout.splitlines()
    assert (reply, end) == ("reply: 200", "the port is free")
    assert '"GET / HTTP/1.1" 200' in log
