"""The Runner and the Shell for asyncio, and the default Runner."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .._handle import Handle
from .._result import Capabilities, Result, Tool
from .._scope import (
    DEFAULT_SCOPE,
    Scope,
    ShellScope,
    to_capabilities,
    to_result,
    to_text,
)
from ._job import Job, list_jobs, run_with_callbacks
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

    async def jobs(self) -> list[Job]:
        """Return the jobs that run or keep processes, those of `run` too."""
        return await list_jobs(self._scope)

    async def capabilities(self) -> Capabilities:
        """As `pinfold.aio.capabilities`, with this Runner's keeper."""
        return to_capabilities(*await request_in(self._scope, "capabilities"))

    async def close(self) -> None:
        """End the Runner's jobs, kept ones too, and return when they are gone."""
        self._scope.closed, cancelled = True, None
        for session, members in self._scope.places():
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


class Shell(Runner):
    """As `pinfold.Shell`. Any loop may use it."""

    _scope: ShellScope

    def __init__(self, **defaults: Unpack[Options]) -> None:
        self._scope = ShellScope(defaults)

    @property
    def cwd(self) -> str:
        """The directory in which the next command starts."""
        return self._scope.cwd()

    @property
    def tools(self) -> list[Tool]:
        """The tools that let a model use this Shell through `call`."""
        return self._scope.tools()

    async def call(self, tool: str, arguments: Mapping[str, Any] | str | None = None) -> str:
        """As `pinfold.Shell.call`. A cancel stops the command that the call started."""
        return to_text(
            *await request_in(self._scope, "shell.call", *self._scope.begin_call(tool, arguments))
        )


async def run(command: Command, **options: Unpack[Options]) -> Result:
    """As `pinfold.run`. A cancel finishes the cleanup and then propagates."""
    return await _run(DEFAULT_SCOPE, command, options)


def start(command: Command, **options: Unpack[StartOptions]) -> Opening[Job]:
    """As `pinfold.start`. Await it, or enter it with `async with`."""
    return Opening(_start(DEFAULT_SCOPE, command, options))


async def capabilities() -> Capabilities:
    """Probe how commands are contained and confined on this system."""
    return to_capabilities(*await request_in(DEFAULT_SCOPE, "capabilities"))


async def _run(scope: Scope, command: Command, options: Options) -> Result:
    launch = scope.launch("run", command, options)
    if launch.callbacks:
        result = await run_with_callbacks(scope, launch)
    else:
        result = to_result(*await request_in(scope, "run", launch.members, launch.input))
    return scope.finish_run(result, launch)


async def _start(scope: Scope, command: Command, options: StartOptions) -> Job:
    launch = scope.launch("start", command, options)
    return Job(
        scope, Handle(*await request_in(scope, "start", launch.members, launch.input), launch)
    )
