"""As relay.mjs, with the official Python client. The first argument is the revision to speak."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main() -> None:
    mode, command, *args = sys.argv[1:]
    server = StdioServerParameters(command=command, args=args, env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        assert (client.protocol_version >= "2026") == (mode == "auto"), client.protocol_version
        print((await client.list_tools()).model_dump_json(by_alias=True), flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            result = await client.call_tool(**json.loads(line))
            print(result.model_dump_json(by_alias=True), flush=True)


asyncio.run(main())
