"""Children of a host that has used pinfold."""

import asyncio
import multiprocessing
import os
import sys
import threading
from pathlib import Path

import pytest
from hosts import TRANSPORT, TREE, in_new_host, tree_is_gone, until

import pinfold


def fork(child):
    """Run a function in a forked child, which then exits as Python normally does."""
    pid = os.fork()
    if not pid:
        child()
        sys.exit()
    assert os.waitpid(pid, 0)[1] == 0


def run_both_ways(word):
    awaited = asyncio.run(pinfold.aio.run(["echo", word]))
    return pinfold.run(["cat"], input=awaited.stdout), pinfold.capabilities().transport


@pytest.mark.parametrize("method", ["fork", "spawn"])
@in_new_host
def test_multiprocessing(method):
    run_both_ways("parent")
    with multiprocessing.get_context(method).Pool(2) as pool:
        answers = pool.map(run_both_ways, "abc")
    assert [result.stdout for result, _ in answers] == ["a\n", "b\n", "c\n"]
    assert {used for _, used in answers} == {"stdio" if method == "fork" else TRANSPORT}


@in_new_host
def test_child_uses_the_runners_defaults_but_not_its_jobs():
    def child():
        assert runner.run("echo $WORD").stdout == "default\n"
        with pytest.raises(pinfold.ClosedError, match="forked"):
            job.stop()

    # The child leaves both blocks too.
    with pinfold.Runner(env={"WORD": "default"}) as runner, runner.start(TREE) as job:
        job.wait_for("ready")
        fork(child)
        assert not tree_is_gone()
    assert tree_is_gone()


@in_new_host
def test_childs_jobs_end_with_it():
    def child():
        pinfold.start(TREE, on_stdout=len).wait_for("ready")
        os._exit(0)

    pinfold.start("echo", on_stdout=len).wait()
    fork(child)
    until(tree_is_gone)


@in_new_host
def test_child_holds_neither_a_jobs_input_nor_the_server():
    with pinfold.Shell() as shell, pinfold.start(["cat"], stdin="pipe") as job:
        reading, writing = os.pipe()
        if not (child := os.fork()):
            os.close(writing)
            with pytest.raises(pinfold.ClosedError, match="forked"):
                shell.run("true")
            links = [os.path.realpath(path) for path in Path("/proc/self/fd").iterdir()]
            os.read(reading, 1)
            os._exit(TRANSPORT == "stdio" and any("socket:" in link for link in links))
        job.close_stdin()
        assert job.wait(20).ok
        os.close(writing)
        assert os.waitpid(child, 0)[1] == 0


@in_new_host
def test_fork_while_other_threads_run_commands():
    def keep_running():
        while not done.is_set():
            assert pinfold.run(["echo", "parent"]).stdout == "parent\n"

    def child():
        assert pinfold.run(["echo", "child"]).stdout == "child\n"
        os._exit(0)

    done = threading.Event()
    threading.Thread(target=keep_running).start()
    try:
        for _ in range(5):
            fork(child)
    finally:
        done.set()
