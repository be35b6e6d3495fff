"""The Runner for asyncio, and the default one."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from .._result import Capabilities, Result
from .._runner import DEFAULT_SCOPE
from .._scope import Scope, to_capabilities
from ._job import Job, run_with_callbacks
from ._opening import Opening
from ._request import request, request_in

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from .._options import Command, Options, StartOptions


class Runner:
    """Defaults for commands, and the owner of their jobs. Any loop may use it."""

    def __init__(self, **defaults: Unpack[Options]) -> None:
        self._scope = Scope(defaults)

    async def run(self, command: Command, **options: Unpack[Options]) -> Result:
        """As `pinfold.aio.run`, with this Runner's defaults."""
        return await _run(self._scope, command, options)

    def start(self, command: Command, **options: Unpack[StartOptions]) -> Opening[Job]:
        """As `pinfold.aio.start`, with this Runner's defaults."""
        return Opening(_start(self._scope, command, options))

    async def capabilities(self) -> Capabilities:
        """As `pinfold.aio.capabilities`, with this Runner's keeper."""
        return to_capabilities(*await request_in(self._scope, "capabilities"))

    async def close(self) -> None:
        """End the Runner's jobs, kept ones too, and return when they are gone."""
        cancelled = None
        for session, members in self._scope.begin_close():
            try:
                await request(session, "runner.close", members)
            except asyncio.CancelledError as error:
                cancelled = error
        if cancelled is not None:
            raise cancelled

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


async def run(command: Command, **options: Unpack[Options]) -> Result:
    """As `pinfold.run`. A cancel finishes the cleanup and then propagates."""
    return await _run(DEFAULT_SCOPE, command, options)


def start(command: Command, **options: Unpack[StartOptions]) -> Opening[Job]:
    """As `pinfold.start`. Await it, or enter it with `async with`."""
    return Opening(_start(DEFAULT_SCOPE, command, options))


async def capabilities() -> Capabilities:
    """Probe how commands are contained on this system."""
    return to_capabilities(*await request_in(DEFAULT_SCOPE, "capabilities"))


async def _run(scope: Scope, command: Command, options: Options) -> Result:
    launch = scope.launch("run", command, options)
    if launch.callbacks:
        result = await run_with_callbacks(scope, launch)
    else:
        result = Result((await request_in(scope, "run", launch.members, launch.input))[1])
    if result.cleanup == "kept":
        scope.has_jobs = True
    return result.check() if launch.check else result


async def _start(scope: Scope, command: Command, options: StartOptions) -> Job:
    launch = scope.launch("start", command, options)
    session, reply = await request_in(scope, "start", launch.members, launch.input)
    scope.has_jobs = True
    return Job(session, reply, launch)
