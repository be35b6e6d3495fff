"""The death of `pinfold serve`."""

import asyncio
import os
import resource
import signal

import pytest
from hosts import TRANSPORT, TREE, in_new_host, is_gone, on_a_loop, tree_is_gone, tree_is_up, until

import pinfold
from pinfold import _session

pytestmark = pytest.mark.skipif(TRANSPORT != "stdio", reason="the library has no server")


def kill_server():
    # It is this process's own child, and alive, so the number is still its own.
    os.kill(_session.current()._server.pid, signal.SIGKILL)


@in_new_host
def test_job_is_lost_and_the_runner_goes_on():
    with pinfold.Runner(env={"WORD": "default"}) as runner, runner.start(TREE, live=True) as job:
        job.wait_for("ready")
        kill_server()
        result = job.wait()
        assert (result.outcome, result.cleanup, result.pid) == ("lost", "unverified", job.pid)
        assert "".join(job.output()) in ("", "ready\n")
        until(tree_is_gone)
        assert runner.run("echo $WORD").stdout == "default\n"


@in_new_host
@on_a_loop
async def test_run_is_lost_and_not_started_again():
    running = asyncio.create_task(pinfold.aio.run(f"echo once >>starts; {TREE}"))
    await tree_is_up()
    kill_server()
    assert (await running).outcome == "lost"
    until(tree_is_gone)
    assert (await pinfold.aio.run("cat starts")).stdout == "once\n"


@in_new_host
def test_shell_is_never_reset_silently():
    with pinfold.Shell() as shell:
        job = shell.start("sleep 50")
        kill_server()
        progress = job.progress()
        assert (progress.state, progress.result.outcome) == ("ended", "lost")
        assert "lost" in progress.render()
        assert job.processes() == shell.jobs() == []
        with pytest.raises(pinfold.ClosedError, match="Shell"):
            shell.run("true")


@in_new_host
def test_replaced_server_stays_for_its_jobs_alone():
    job, first = pinfold.start(TREE), _session.current()
    job.wait_for("ready")
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
    assert pinfold.run("ulimit -n").stdout == "200\n"
    assert not tree_is_gone()
    assert job.stop().cleanup == "verified"
    del job
    until(lambda: is_gone(first._server.pid))
