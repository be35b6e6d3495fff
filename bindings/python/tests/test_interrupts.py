"""Ctrl-C and asyncio's cancel finish the cleanup, and then propagate."""

import asyncio
import itertools
import os
import signal
import sys
import threading
import time
from pathlib import Path

import anyio
import pytest
from hosts import (
    DEAF_TREE,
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


def press_ctrl_c(times):
    """Send SIGINT to this process once the tree is up, for as long as the tree lasts."""

    def interrupt(*_):
        if not tree_is_gone():
            raise KeyboardInterrupt

    def press():
        detached_pid()
        for _ in range(times):
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.02)

    if times > 1:
        signal.signal(signal.SIGINT, interrupt)
    threading.Thread(target=press).start()


@pytest.mark.parametrize("times", [1, 8])
@pytest.mark.parametrize("callback", [False, True])
@in_new_host
def test_ctrl_c_in_run(times, callback):
    press_ctrl_c(times)
    with pytest.raises(KeyboardInterrupt):
        pinfold.run(DEAF_TREE, grace=0.5, on_stdout=len if callback else None)
    assert tree_is_gone()
    assert pinfold.run("echo next").stdout == "next\n"


@in_new_host
def test_ctrl_c_in_wait_leaves_the_job_to_its_with_block():
    with pinfold.start(TREE) as job:
        with pytest.raises(KeyboardInterrupt):
            press_ctrl_c(1)
            job.wait()
        assert not tree_is_gone()
    assert tree_is_gone()


@in_new_host
def test_ctrl_c_in_close_waits_for_it():
    def interrupt(*_):
        Path("interrupted").touch()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    linger = "until [ -e interrupted ]; do sleep .01; done; sleep .2; kill -9 $(cat pid)"
    command = f"trap 'kill -INT {os.getpid()}; {linger}' TERM; ({DEAF_TREE}) & wait"
    with pytest.raises(KeyboardInterrupt), pinfold.Runner(grace=20) as runner:
        runner.start(command).wait_for("ready")
    assert tree_is_gone()


@in_new_host
def test_ctrl_c_in_asyncio_run():
    press_ctrl_c(1)
    with pytest.raises(KeyboardInterrupt):
        asyncio.run(pinfold.aio.run(DEAF_TREE, grace=0.3))
    assert tree_is_gone()


@in_new_host
def test_ctrl_c_that_lands_on_another_thread():
    def press():
        detached_pid()
        time.sleep(0.1)
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=press).start()
        pinfold.run(TREE)
    assert tree_is_gone()


def raise_interrupt():
    raise KeyboardInterrupt


def interrupt_at(step, handler=raise_interrupt):
    steps = itertools.count()

    def profile(_frame, event, _argument):
        # Python runs signal handlers as a function begins, and after a call into C.
        if event in ("call", "c_return") and next(steps) == step:
            handler()

    sys.setprofile(profile)


@in_new_host
def test_ctrl_c_at_any_step_leaves_no_job():
    def end(_):
        sys.setprofile(None)
        raise EOFError

    # The shell holds a lock on this file for as long as it lives.
    command = "exec 9>lock; flock 9; echo locked; exec sleep 50"
    with pytest.raises(EOFError):
        pinfold.run(command, on_stdout=end)
    for step in itertools.count():
        try:
            interrupt_at(step)
            pinfold.run(command, on_stdout=end)
        except KeyboardInterrupt:
            assert pinfold.run("sleep 0.01; flock -n lock true").ok, step
        except EOFError:
            break
    assert step > 20


def use_and_drop(use):
    large = ["head", "-c", "100000", "/dev/zero"]
    if use == "large replies":
        pinfold.run(large)
        pinfold.run(large, on_stdout=len)
    elif use == "iteration":
        next(iter(pinfold.start(["echo"], live=True)))
    elif use == "callback":
        pinfold.start(["echo"], on_stdout=len).wait()
    else:
        pinfold.Runner().jobs()


@pytest.mark.parametrize("use", ["large replies", "iteration", "callback", "runner"])
@in_new_host
def test_ctrl_c_at_any_step_is_never_swallowed(use):
    def handler():
        pressed.append(step)
        raise KeyboardInterrupt

    pressed, caught = [], []
    use_and_drop(use)
    pinfold.run(["sleep", "0.05"])  # This imports what a long wait needs.
    for step in itertools.count(0, 2):
        try:
            interrupt_at(step, handler)
            use_and_drop(use)
            sys.setprofile(None)
            break
        except KeyboardInterrupt:
            caught.append(step)
    assert caught == pressed
    assert step > 20


@in_new_host
def test_ctrl_c_at_any_step_of_progress_loses_nothing():
    with pinfold.start("while read line; do echo $line; done", stdin="pipe") as job:
        job.progress(0)
        for step in itertools.count():
            job.write(f"line{step}\n")
            job.wait_for(f"line{step}\n")
            try:
                interrupt_at(step)
                job.progress(0)
                break
            except KeyboardInterrupt:
                assert job.progress(0).text.split() == [f"line{step}"]
        sys.setprofile(None)
        assert step > 20


@pytest.mark.parametrize("handler_reads", [False, True])
@in_new_host
def test_signal_at_any_step_of_an_iteration_loses_and_repeats_nothing(handler_reads):
    sent, lines, handled = [], [], []

    def send():
        sent.append(f"{len(sent)}\n")
        job.write(sent[-1])

    def handler():
        handled.append(step)
        if not handler_reads:
            raise KeyboardInterrupt
        send()
        lines.append(next(job.output()))

    with pinfold.start(["cat"], stdin="pipe", live=True, live_format="lines", timeout=20) as job:
        # More steps than a read takes. How many that is depends on when the line arrives.
        for step in range(200):
            send()
            one_line = itertools.islice(iteration := job.output(), 1)
            try:
                interrupt_at(step, handler)
                lines.extend(one_line)
                sys.setprofile(None)
            except KeyboardInterrupt:
                again = iteration if step % 2 else job.output()
                lines.extend(itertools.islice(again, len(sent) - len(lines)))
                del again
            del iteration
            assert lines == sent, step
    assert len(handled) > 10


@in_new_host
def test_signal_handler_can_run_a_command():
    signal.signal(signal.SIGUSR1, lambda *_: pinfold.run("touch pid"))
    assert pinfold.run(f"kill -USR1 {os.getpid()}; {READY}; echo outer").stdout == "outer\n"


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize("callback", [None, len])
@on_a_loop
async def test_cancel_of_run(repeated, callback):
    task = asyncio.create_task(pinfold.aio.run(DEAF_TREE, grace=0.3, on_stdout=callback))
    await tree_is_up()
    while task.cancel() and repeated:
        await asyncio.sleep(0.01)
    with pytest.raises(asyncio.CancelledError):
        await task
    assert tree_is_gone()


@on_a_loop
async def test_cancel_of_a_start_that_was_done_leaves_no_job():
    task = asyncio.create_task(pinfold.aio.start(DEAF_TREE, grace=0.3))
    await asyncio.sleep(0)
    detached_pid()  # Blocks the loop, so the reply is there but unread.
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert tree_is_gone()


@pytest.mark.parametrize("owner", ["job", "runner"])
@on_a_loop
async def test_repeated_cancel_of_a_with_block(owner):
    async def hold():
        if owner == "job":
            async with pinfold.aio.start(DEAF_TREE, grace=0.3) as job:
                entered.set()
                await job.wait()
        async with pinfold.aio.Runner(grace=0.3) as runner:
            job = await runner.start(DEAF_TREE)
            entered.set()
            await job.wait()

    entered = asyncio.Event()
    task = asyncio.create_task(hold())
    await entered.wait()
    await tree_is_up()
    while task.cancel():
        await asyncio.sleep(0.01)
    assert task.cancelled()
    assert tree_is_gone()


@on_a_loop
async def test_asyncio_timeout_ends_only_its_own_job():
    async with pinfold.aio.Runner(on_leftovers="keep") as runner:
        await runner.run(f"{DETACH} {READY}")
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(runner.run("sleep 50; touch late"), 0.05)
        assert not tree_is_gone()
    assert tree_is_gone()
    assert not Path("late").exists()


@pytest.mark.parametrize("call", ["run", "with"])
@on_a_loop
async def test_anyio_cancel_waits_without_spinning(call, monkeypatch):
    async def cancel_when_up():
        await tree_is_up()
        monkeypatch.setattr(loop, "_run_once", lambda: turns.append(run_once()))
        scope.cancel()

    loop, turns = asyncio.get_running_loop(), []
    run_once, canceller = loop._run_once, asyncio.create_task(cancel_when_up())
    with anyio.CancelScope() as scope:
        if call == "run":
            await pinfold.aio.run(DEAF_TREE, grace=0.3)
        async with pinfold.aio.start(DEAF_TREE, grace=0.3) as job:
            await job.wait()
    await canceller
    assert scope.cancelled_caught
    assert tree_is_gone()
    assert len(turns) < 50
