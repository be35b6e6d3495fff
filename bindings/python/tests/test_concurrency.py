"""Threads and event loops."""

import asyncio
import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hosts import READY, descriptors, in_new_host, on_a_loop, until

import pinfold


def test_other_threads_go_on_during_a_run():
    with ThreadPoolExecutor() as pool:
        running = pool.submit(pinfold.run, f"touch started; {READY}", timeout=20)
        until(Path("started").exists)
        Path("pid").touch()
        assert running.result().ok


def test_threads_and_loops_get_their_own_results():
    async def gather(commands):
        return await asyncio.gather(*map(awaited.run, commands))

    def work(worker):
        words = [f"{worker}-{n}\n" for n in range(10)]
        commands = [["printf", word] for word in words]
        results = asyncio.run(gather(commands)) if worker % 2 else map(blocking.run, commands)
        assert [result.stdout for result in results] == words

    blocking, awaited = pinfold.Runner(), pinfold.aio.Runner()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))


@on_a_loop
async def test_awaited_calls_take_no_thread_each():
    await pinfold.aio.run("true")
    threads = threading.active_count()
    async with pinfold.aio.Runner() as runner:
        calls = [runner.run(f"touch {n}; exec sleep 50") for n in range(16)]
        tasks = list(map(asyncio.create_task, calls))
        while len(list(Path().iterdir())) < len(tasks):
            await asyncio.sleep(0.01)
        assert threading.active_count() <= threads
    assert {(await task).outcome for task in tasks} == {"canceled"}


def test_job_outlives_the_loop_that_started_it():
    job = asyncio.run(pinfold.aio.start("cat", stdin="pipe"))
    asyncio.run(job.write("hi"))
    asyncio.run(job.close_stdin())
    assert asyncio.run(job.wait()).stdout == "hi"


@in_new_host
def test_closed_loops_and_ended_threads_leave_no_descriptor():
    def use():
        asyncio.run(pinfold.aio.run("true"))
        with ThreadPoolExecutor() as pool:
            pool.submit(pinfold.run, "true").result()
        gc.collect()

    use()
    before = descriptors()
    for _ in range(15):
        use()
    until(lambda: descriptors() < before + 10)
