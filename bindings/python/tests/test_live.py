"""Callbacks, iterators, and Jobs that are dropped."""

import asyncio
import gc
import itertools
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from hosts import TREE, descriptors, in_new_host, is_gone, on_a_loop, tree_is_gone, until

import pinfold

LINES = [f"{n}\n" for n in range(1, 100_001)]
SEQ = ["seq", str(len(LINES))]
# More than a wait may set aside.
FLOOD_BYTES = 80_000_000
FLOOD = ["head", "-c", str(FLOOD_BYTES), "/dev/zero"]


def fail(_):
    raise KeyError("from the callback")


def test_run_calls_back_on_its_own_thread():
    calls = []
    pinfold.run("echo hi", on_stdout=lambda data: calls.append((data, threading.get_ident())))
    assert calls == [("hi\n", threading.get_ident())]


def test_wait_returns_after_the_last_callback():
    lines = []
    pinfold.start(SEQ, on_stdout=lines.append, live_format="lines").wait()
    assert lines == LINES


def test_exception_in_a_callback_ends_the_job_and_is_raised():
    with pytest.raises(KeyError):
        pinfold.run(TREE, on_stdout=fail)
    assert tree_is_gone()


def test_exception_in_a_started_jobs_callback_is_raised_by_wait():
    with pinfold.start(TREE, on_stdout=fail) as job:
        with pytest.raises(KeyError):
            job.wait()
        assert tree_is_gone()


@pytest.mark.parametrize("started", [False, True])
@on_a_loop
async def test_exception_in_an_awaited_callback(started):
    async def fail_later(data):
        await asyncio.sleep(0)
        fail(data)

    with pytest.raises(KeyError):
        if started:
            await (await pinfold.aio.start(TREE, on_stdout=fail_later)).wait()
        else:
            await pinfold.aio.run(TREE, on_stdout=fail_later)
    assert tree_is_gone()


def test_coroutine_function_is_refused_where_nothing_awaits_it():
    async def callback(_):
        pass

    for call in (pinfold.run, pinfold.start):
        with pytest.raises(TypeError, match=r"pinfold\.aio"):
            call("echo hi", on_stdout=callback)


def test_callback_can_stop_its_own_job():
    command = "read go; head -c 8000000 /dev/zero; exec sleep 50"
    job = pinfold.start(command, stdin="pipe", on_stdout=lambda _: job.stop())
    job.write("\n")
    assert job.wait(20).outcome == "canceled"


def test_callbacks_can_stop_each_others_jobs():
    both = threading.Barrier(2, timeout=20)

    def stop_all(_):
        both.wait()
        for job in jobs:
            job.stop()

    command = "read go; echo; exec sleep 50"
    jobs = [pinfold.start(command, stdin="pipe", on_stdout=stop_all) for _ in range(2)]
    for job in jobs:
        job.write("\n")
    assert [job.wait(20).outcome for job in jobs] == ["canceled"] * 2


@on_a_loop
async def test_awaited_callbacks_can_stop_each_others_jobs():
    called, both = [], asyncio.Event()

    async def stop_all(line):
        called.append(line)
        if len(called) == 2:
            both.set()
        await both.wait()
        for job in jobs:
            await job.stop()

    command = "read go; echo; exec sleep 50"
    jobs = [await pinfold.aio.start(command, stdin="pipe", on_stdout=stop_all) for _ in range(2)]
    for job in jobs:
        await job.write("\n")
    assert [(await job.wait(20)).outcome for job in jobs] == ["canceled"] * 2


def test_wait_keeps_its_timeout_while_a_callback_runs():
    go_on = threading.Event()
    job = pinfold.start("echo", on_stdout=lambda _: go_on.wait(20))
    with pytest.raises(pinfold.OutputEndedError):
        job.wait_for("never")
    with pytest.raises(TimeoutError, match="callbacks"):
        job.wait(0.01)
    go_on.set()
    assert job.wait(float("inf")).ok


@on_a_loop
async def test_awaited_wait_keeps_its_timeout_while_a_callback_runs():
    go_on = asyncio.Event()
    job = await pinfold.aio.start("echo", on_stdout=lambda _: asyncio.wait_for(go_on.wait(), 20))
    with pytest.raises(pinfold.OutputEndedError):
        await job.wait_for("never")
    with pytest.raises(TimeoutError, match="callbacks"):
        await job.wait(0.01)
    go_on.set()
    assert (await job.wait(float("inf"))).ok


def test_chunks_name_their_stream():
    with pinfold.start("echo out; echo err >&2", live=True) as job:
        assert sorted(job) == [("stderr", "err\n"), ("stdout", "out\n")]


def test_only_a_newline_ends_a_line():
    with pinfold.start(["printf", "a\rb\u2028c\nd\fe"], live=True, live_format="lines") as job:
        assert list(job.output()) == ["a\rb\u2028c\n", "d\fe"]


def test_iteration_goes_on_where_a_break_left_it():
    with pinfold.start(SEQ, live=True, live_format="lines") as job:
        first = next(iter(job))
        assert [first.data, *job.output()] == LINES


@on_a_loop
async def test_awaited_iteration_loses_nothing_to_a_cancel_or_a_break():
    options = {"stdin": "pipe", "live": True, "live_format": "lines"}
    async with pinfold.aio.start(f"read go; seq {len(LINES)}", **options) as job:
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(anext(aiter(job)), 0.01)
        await job.write("\n")
        first = await anext(aiter(job))
        assert [first.data, *[line async for line in job.output()]] == LINES


@on_a_loop
async def test_awaited_iteration_gets_on_though_every_wait_is_cancelled():
    async with pinfold.aio.start("echo hi; sleep 50", live=True) as job:
        output, give_up = job.output(), time.monotonic() + 20
        while time.monotonic() < give_up:
            reading = asyncio.ensure_future(anext(output))
            await asyncio.sleep(0)
            if not reading.cancel():
                break
            await asyncio.sleep(0)
            assert reading.cancelled()
        assert reading.result() == "hi\n"


def test_threads_share_the_lines_while_another_waits():
    count = 300_000
    with (
        ThreadPoolExecutor(3) as threads,
        pinfold.start(["seq", str(count)], live=True, live_format="lines") as job,
    ):
        readers = [threads.submit(lambda: list(map(int, job.output()))) for _ in range(3)]
        job.wait()
        shares = [reader.result() for reader in readers]
    assert all(share == sorted(share) for share in shares)
    assert sorted(itertools.chain(*shares)) == list(range(1, count + 1))


def test_leaving_in_mid_flood_ends_the_job():
    with pinfold.start(["yes"], live=True) as job:
        next(iter(job))
    assert is_gone(job.pid)


def test_wait_without_reading_keeps_the_output_for_later():
    with pinfold.start(SEQ, live=True, live_format="lines") as job:
        assert job.wait(20).ok
        assert list(job.output()) == LINES


def test_wait_without_reading_says_when_it_dropped_output():
    with pinfold.start(FLOOD, live=True, encoding="bytes") as job:
        assert job.wait().stdout_bytes == FLOOD_BYTES
        with pytest.raises(pinfold.OutputDroppedError):
            sum(map(len, job.output()))


def test_timed_waits_inside_a_loop_drop_nothing():
    total = 0
    with pinfold.start(FLOOD, live=True, encoding="bytes") as job:
        for turn, data in enumerate(job.output()):
            total += len(data)
            if turn < 3:
                with pytest.raises(TimeoutError):
                    job.wait(0.2)
    assert total == FLOOD_BYTES


def test_wait_inside_a_loop_ends():
    lines = []
    with pinfold.start(["seq", "500000"], live=True, live_format="lines", timeout=20) as job:
        for line in job.output():
            assert lines or job.wait().ok
            lines.append(line)
    assert len(lines) == 500_000


def test_wait_is_held_back_by_a_reader_until_that_leaves():
    with ThreadPoolExecutor() as pool, pinfold.start(FLOOD, live=True, timeout=20) as job:
        for _ in job:
            waiting = pool.submit(job.wait)
            assert not wait([waiting], 0.3).done
            break
        assert waiting.result().ok


@on_a_loop
async def test_awaited_wait_is_held_back_by_a_reader_until_that_leaves():
    async with pinfold.aio.start(FLOOD, live=True, timeout=20) as job:
        async for _ in job:
            waiting = asyncio.create_task(job.wait())
            assert not (await asyncio.wait([waiting], timeout=0.3))[0]
            break
        assert (await waiting).ok


def test_reader_that_starts_late_gets_all_that_a_thread_writes():
    def feed():
        job.write(bytes(40_000_000))
        job.close_stdin()

    options = {"stdin": "pipe", "live": True, "encoding": "bytes"}
    with ThreadPoolExecutor() as pool, pinfold.start(["cat"], **options) as job:
        wait([pool.submit(feed)], 0.3)
        assert sum(map(len, job.output())) == 40_000_000


@on_a_loop
async def test_awaited_write_needs_no_reader_to_finish():
    async with pinfold.aio.start(["cat"], stdin="pipe", live=True, encoding="bytes") as job:
        await job.write(bytes(24 << 20))
        await job.close_stdin()
        assert sum([len(data) async for data in job.output()]) == 24 << 20


def test_callback_can_wait_for_its_own_job():
    def wait_once(data):
        sizes.append(len(data))
        assert len(sizes) > 1 or job.wait().ok

    sizes = []
    job = pinfold.start("read go; head -c 8000000 /dev/zero", stdin="pipe", on_stdout=wait_once)
    job.write("\n")
    assert job.wait(20).ok
    assert sum(sizes) == 8_000_000


def test_write_needs_no_reader_to_finish():
    data = b"x" * (24 << 20)
    with pinfold.start(["cat"], stdin="pipe", live=True, encoding="bytes") as job:
        job.write(data)
        job.close_stdin()
        assert b"".join(job.output()) == data


@pytest.mark.parametrize("kind", ["plain", "live", "callback"])
@in_new_host
def test_dropped_job_leaks_nothing(kind):
    def start_and_drop():
        options = {"live": kind == "live", "on_stdout": len if kind == "callback" else None}
        # It ends only if the drop closes its input and stops holding its output back.
        job = pinfold.start("cat; head -c 3000000 /dev/zero", stdin="pipe", **options)
        pid, handle = job.pid, weakref.ref(job._handle)
        del job
        until(lambda: is_gone(pid) and handle() is None)

    gc.disable()
    start_and_drop()
    before = descriptors()
    for _ in range(12):
        start_and_drop()
    until(lambda: descriptors() < before + 10)
