"""Answers the benchmark's requests, one JSON line each.

Each contender has a method for each kind of work, which returns how much it read.
"""

import asyncio
import contextlib
import inspect
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import agent
import processkit

import pinfold
import pinfold.aio

ESCAPE = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")
OVERWRITTEN = re.compile(r"^.*\r(?!\n)", re.MULTILINE)
CHUNK = 1 << 16
PIPE = subprocess.PIPE


def options_of(work):
    options = {name: work[name] for name in ("input", "env", "encoding", "clean") if name in work}
    return {**options, "max_output_bytes": None} if work.get("whole") else options


def environment_of(work):
    return {**os.environ, **work["env"]} if "env" in work else None


def text_of(work, data):
    text = data.decode(work.get("encoding", "utf-8"), "replace")
    return OVERWRITTEN.sub("", ESCAPE.sub("", text)) if work.get("clean") else text


class Pinfold(agent.Pinfold):
    def capture(self, work):
        return len(pinfold.run(work["argv"], **work["options"]).stdout)

    def flood(self, work):
        return pinfold.run(work["argv"]).stdout_bytes

    def spill(self, work):
        return pinfold.run(work["argv"], spill=work["file"]).stdout_bytes

    def stream(self, work):
        with pinfold.start(work["argv"], live=True, live_format="bytes") as job:
            return sum(map(len, job.output()))

    def lines(self, work):
        with pinfold.start(work["argv"], live=True, live_format="lines") as job:
            return sum(1 for _ in job.output())

    def talk(self, work):
        with pinfold.start(work["argv"], stdin="pipe", live=True, live_format="lines") as job:
            answers, count = job.output(), 0
            for _ in range(work["turns"]):
                job.write("hello\n")
                count += len(next(answers))
            job.close_stdin()
            job.wait()
            return count

    def timeout(self, work):
        pinfold.run(work["argv"], timeout=work["timeout_ms"] / 1000)
        return 1


class PinfoldAio:
    async def capture(self, work):
        return len((await pinfold.aio.run(work["argv"], **work["options"])).stdout)

    async def flood(self, work):
        return (await pinfold.aio.run(work["argv"])).stdout_bytes

    async def spill(self, work):
        return (await pinfold.aio.run(work["argv"], spill=work["file"])).stdout_bytes

    async def stream(self, work):
        async with pinfold.aio.start(work["argv"], live=True, live_format="bytes") as job:
            return sum([len(data) async for data in job.output()])

    async def lines(self, work):
        async with pinfold.aio.start(work["argv"], live=True, live_format="lines") as job:
            return sum([1 async for _ in job.output()])

    async def talk(self, work):
        started = pinfold.aio.start(work["argv"], stdin="pipe", live=True, live_format="lines")
        async with started as job:
            answers, count = job.output(), 0
            for _ in range(work["turns"]):
                await job.write("hello\n")
                count += len(await anext(answers))
            await job.close_stdin()
            await job.wait()
            return count


class Subprocess:
    def capture(self, work):
        done = subprocess.run(
            work["argv"], capture_output=True, input=work.get("input"), env=environment_of(work)
        )
        return len(text_of(work, done.stdout))

    def stream(self, work, keep=len):
        with subprocess.Popen(work["argv"], stdout=PIPE, bufsize=0) as child:
            return sum(map(keep, iter(lambda: child.stdout.read(CHUNK), b"")))

    flood = stream

    def spill(self, work):
        with open(work["file"], "wb") as file:
            return self.stream(work, file.write)

    def lines(self, work):
        with subprocess.Popen(work["argv"], stdout=PIPE, text=True) as child:
            return sum(1 for _ in child.stdout)

    def talk(self, work):
        with subprocess.Popen(work["argv"], stdin=PIPE, stdout=PIPE, text=True, bufsize=1) as child:
            count = 0
            for _ in range(work["turns"]):
                child.stdin.write("hello\n")
                count += len(child.stdout.readline())
            return count

    def timeout(self, work):
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(work["argv"], capture_output=True, timeout=work["timeout_ms"] / 1000)
        return 1


class Asyncio:
    def launch(self, work):
        stdin = PIPE if "input" in work else None
        return asyncio.create_subprocess_exec(
            *work["argv"], stdin=stdin, stdout=PIPE, stderr=PIPE, env=environment_of(work)
        )

    async def capture(self, work):
        child = await self.launch(work)
        return len(text_of(work, (await child.communicate(work.get("input")))[0]))

    async def stream(self, work, keep=len):
        child, count = await self.launch(work), 0
        while chunk := await child.stdout.read(CHUNK):
            count += keep(chunk)
        await child.wait()
        return count

    flood = stream

    async def spill(self, work):
        with open(work["file"], "wb") as file:
            return await self.stream(work, file.write)

    async def lines(self, work):
        child = await self.launch(work)
        count = sum([1 async for line in child.stdout if line.decode()])
        await child.wait()
        return count

    async def talk(self, work):
        child, count = await self.launch({**work, "input": b""}), 0
        for _ in range(work["turns"]):
            child.stdin.write(b"hello\n")
            count += len((await child.stdout.readline()).decode())
        child.stdin.close()
        await child.wait()
        return count

    async def timeout(self, work):
        child = await self.launch(work)
        try:
            await asyncio.wait_for(child.communicate(), work["timeout_ms"] / 1000)
        except asyncio.TimeoutError:
            child.kill()
            await child.wait()
        return 1


class Processkit:
    def capture(self, work):
        output = processkit.Command(work["argv"][0], work["argv"][1:]).output_bytes()
        return len(output.stdout.decode())

    def terminal(self, work):
        command = processkit.Command(work["argv"][0], work["argv"][1:]).pty(cols=120, rows=40)
        return agent.said_hi(command.output_bytes().stdout.decode())

    def timeout(self, work):
        command = processkit.Command(work["argv"][0], work["argv"][1:])
        command.timeout(work["timeout_ms"] / 1000).output()
        return 1


CONTENDERS = {
    **agent.PEERS,
    "pinfold": Pinfold(),
    "pinfold.aio": PinfoldAio(),
    "subprocess": Subprocess(),
    "asyncio": Asyncio(),
    "processkit-py": Processkit(),
}
loop = asyncio.new_event_loop()
asyncio.set_event_loop(loop)
threads = ThreadPoolExecutor(64)


async def time_awaiting(act, work, callers):
    start = time.perf_counter()
    if callers == 1:
        count = await act(work)
    else:
        count = sum(await asyncio.gather(*(act(work) for _ in range(callers))))
    return time.perf_counter() - start, count


def time_once(act, work):
    callers = work.get("callers", 1)
    if inspect.iscoroutinefunction(act):
        return loop.run_until_complete(time_awaiting(act, work, callers))
    start = time.perf_counter()
    count = act(work) if callers == 1 else sum(threads.map(act, [work] * callers))
    return time.perf_counter() - start, count


for line in sys.stdin:
    request = json.loads(line)
    work = request["work"]
    if "input_size" in work:
        work["input"] = b"x" * work["input_size"]
    work["options"] = options_of(work)
    act = getattr(CONTENDERS[request["contender"]], work["kind"])
    timed = [time_once(act, work) for _ in range(request["runs"])]
    print(json.dumps({"ms": [s * 1000 for s, _ in timed], "count": timed[-1][1]}), flush=True)
