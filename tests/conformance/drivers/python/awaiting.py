"""Answers the harness through `pinfold.aio`, with a task for each request."""

import asyncio
import inspect

from translate import LENGTHS, Calls, connect, error_reply, parse

import pinfold.aio

calls = Calls(pinfold.aio, aiter, anext)
tasks = {}


async def answer(request, body, replies):
    try:
        if request["op"] == "cancel":
            tasks[request["target"]].cancel()
        value = calls.make(request, body)
        if inspect.isawaitable(value):
            value = await value
        replies.write(calls.reply(request, value))
    except (Exception, asyncio.CancelledError) as error:
        replies.write(error_reply(request, error))
    del tasks[request["id"]]


async def main():
    requests, replies = await asyncio.open_connection(sock=connect())
    try:
        while True:
            text_size, body_size = LENGTHS.unpack(await requests.readexactly(LENGTHS.size))
            request = parse(await requests.readexactly(text_size))
            body = await requests.readexactly(body_size)
            tasks[request["id"]] = asyncio.create_task(answer(request, body, replies))
    except asyncio.IncompleteReadError:
        replies.close()


asyncio.run(main())
