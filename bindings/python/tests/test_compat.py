"""`run_shell` keeps the contract of FrontierAgent's."""

import asyncio
import os
import signal
from pathlib import Path

import pytest
from hosts import (
    DEAF_TREE,
    DETACH,
    READY,
    detached_pid,
    in_new_host,
    on_a_loop,
    tree_is_gone,
    tree_is_up,
)

from pinfold.compat import run_shell


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo out; echo err >&2; exit 3", (3, "out\n", "err\n")),
        ("", (0, "", "")),
        ("kill -9 $$", (-signal.SIGKILL, "", "")),
        (r"printf ' a\r\n\377 '", (0, " a\r\n\ufffd ", "")),
        ("(sleep 0.5; echo late) & exit 0", (0, "late\n", "")),
        ("echo $0 $PROBE; pwd", (0, "/bin/sh now\n/\n", "")),
        ("[ $(cut -d' ' -f6 /proc/$$/stat) = $$ ]", (0, "", "")),
    ],
)
@on_a_loop
async def test_result(command, expected):
    os.environ["PROBE"] = "now"
    try:
        assert await run_shell(command, "/", 20) == expected
    finally:
        del os.environ["PROBE"]


@on_a_loop
async def test_output_has_no_limit():
    _, stdout, _ = await run_shell("head -c 5000000 /dev/zero", ".", 20)
    assert len(stdout) == 5_000_000


@in_new_host
@on_a_loop
async def test_stdin_is_inherited():
    assert await run_shell("cat", ".", 20) == (0, "from the host", "")


@pytest.mark.parametrize("command", [DEAF_TREE, f"{DETACH} exit 0"])
@on_a_loop
async def test_timeout_kills_and_raises(command):
    for timeout in (1.5, 10):  # The second is for a machine too slow to start it in time.
        if not Path("pid").exists():
            with pytest.raises(TimeoutError):
                await run_shell(command, ".", timeout)
    assert tree_is_gone()


@pytest.mark.parametrize("shell", ["trap 'touch asked' TERM; wait", "exit 0"])
@on_a_loop
async def test_cancel_kills_at_once_and_raises(shell):
    task = asyncio.create_task(run_shell(f"{DETACH} {shell}", ".", 50))
    await tree_is_up()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert tree_is_gone()
    assert not Path("asked").exists()


@in_new_host
@on_a_loop
async def test_redirected_background_process_lives_on():
    assert await run_shell(f"exec >/dev/null 2>&1; {DETACH} {READY}", ".", 20) == (0, "", "")
    assert Path(f"/proc/{detached_pid()}").exists()


@on_a_loop
async def test_no_time_at_all_is_a_timeout():
    with pytest.raises(TimeoutError):
        await run_shell("true", ".", 0)


@on_a_loop
async def test_missing_directory_propagates():
    with pytest.raises(FileNotFoundError):
        await run_shell("true", "missing", 20)


@on_a_loop
async def test_shell_and_environment_are_the_hosts_own(monkeypatch):
    monkeypatch.setenv("EDITOR", "vim")
    assert await run_shell("echo $0 $EDITOR", ".", 20) == (0, "/bin/sh vim\n", "")
