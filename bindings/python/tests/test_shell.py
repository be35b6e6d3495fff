"""Terminals, progress, the Shell and its tools, as Python spells them."""

import asyncio
import json
import os
import pickle
import re
from pathlib import Path

import pytest
from hosts import (
    DETACH,
    READY,
    TREE,
    detached_pid,
    in_new_host,
    on_a_loop,
    tree_is_gone,
    tree_is_up,
)

import pinfold

ASK = "printf 'name? '; read name; echo hello $name; stty size"


def test_terminal_is_driven_and_its_values_are_pickled():
    with pinfold.start(ASK, pty={"cols": 80, "rows": 24}) as job:
        asked = job.progress()
        assert (asked.state, asked.text.strip(), asked.result) == (
            "waiting_for_input",
            "name?",
            None,
        )
        screen, processes = job.screen(), job.processes()
        assert (screen.cursor.row, screen.cursor.col, screen.alternate) == (0, 6, False)
        assert [process.pid for process in processes] == [job.pid]
        assert 0 <= processes[0].cpu < 1
        job.resize(100, 30)
        job.write("Ada")
        job.press("enter")
        job.wait()
        ended = job.progress(max_bytes=None)
    assert (ended.state, ended.result.exit_code) == ("ended", 0)
    assert "hello Ada\n30 100" in ended.text
    values = [asked, screen, processes, ended]
    assert pickle.loads(pickle.dumps(values)) == values
    assert "hello Ada" in pickle.loads(pickle.dumps(ended)).render()


@on_a_loop
async def test_awaited_terminal_and_a_cancelled_progress():
    async with pinfold.aio.start(f"echo first; {READY}; {ASK}", pty=True) as job:
        await job.wait_for("first")
        cancelled = asyncio.create_task(job.progress(0))
        await asyncio.sleep(0)
        cancelled.cancel()
        Path("pid").touch()
        assert (await job.progress()).text.split() == ["first", "name?"]
        assert [process.pid for process in await job.processes()] == [job.pid]
        await job.resize(100, 30)
        await job.press("a", "enter")
        await job.wait()
        assert "hello a\n30 100" in (await job.screen()).text


def test_shell_remembers_and_keeps():
    os.mkdir(b"caf\xe9")
    with pinfold.Shell() as shell:
        shell.run("cd caf*; word=kept")
        assert shell.cwd == str(Path("caf\udce9").resolve())
        assert shell.run(f"cd ..; {DETACH} {READY}; echo $word >&2").stdout == "kept\n"
        assert not tree_is_gone()
    assert tree_is_gone()
    with pytest.raises(pinfold.ClosedError, match="Shell"):
        shell.run("true")


def test_jobs_are_the_known_objects_and_those_of_run():
    with pinfold.Runner(on_leftovers="keep") as runner:
        started = runner.start(["sleep", Path("50")])
        runner.run(f"{DETACH} {READY}")
        runner.run("true")
        known, kept = runner.jobs()
        assert known is started
        assert (known.command, kept.command) == (["sleep", "50"], f"{DETACH} {READY}")
        assert kept.id > known.id
        assert runner.jobs()[1] is kept
        del kept
        assert [process.pid for process in runner.jobs()[1].processes()] == [detached_pid()]
        runner.jobs()[1].stop()
        assert tree_is_gone()
        assert runner.jobs() == [started]
    assert runner.jobs() == []


def test_tools_give_text_for_a_model():
    with pinfold.Shell() as shell:
        described = json.loads(json.dumps([dict(tool) for tool in shell.tools]))
        assert [tool["name"] for tool in described] == [
            "shell",
            "shell_send",
            "shell_stop",
            "shell_jobs",
        ]
        asked = shell.call("shell", {"command": ASK, "pty": True})
        job = int(re.search(r"job (\d+)", asked)[1])
        assert [listed.id for listed in shell.jobs()] == [job]
        assert "hello Ada" in shell.call("shell_send", {"job": job, "text": "Ada\n"})
        assert shell.call("shell", '{"command": "echo from JSON"}').startswith("from JSON")
        for bad in (
            {"comand": "touch a"},
            {"command": "touch a", "wait_ms": float("nan")},
            "touch a",
            ["touch a"],
        ):
            assert shell.call("shell", bad)
        assert not Path("a").exists()
        with pytest.raises(ValueError, match="no_such_tool"):
            shell.call("no_such_tool")


@in_new_host
def test_ctrl_c_stops_the_command_of_a_call():
    with pinfold.Shell() as shell:
        with pytest.raises(KeyboardInterrupt):
            shell.call("shell", {"command": f"{DETACH} {READY}; kill -INT {os.getpid()}; wait"})
        assert tree_is_gone()


@on_a_loop
async def test_awaited_shell_and_a_cancelled_call():
    os.mkdir("inner")
    async with pinfold.aio.Shell(cwd="inner") as shell:
        await shell.call(shell.tools[0].name, {"command": "cd .."})
        assert shell.cwd == os.getcwd()
        task = asyncio.create_task(shell.call("shell", {"command": TREE}))
        await tree_is_up()
        assert [job.command for job in await shell.jobs()] == [TREE]
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert tree_is_gone()
