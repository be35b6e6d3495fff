"""The blocking Runner and Shell, and the default Runner."""

from __future__ import annotations

from ._blocking import request
from ._interrupts import despite_interrupts
from ._scope import DEFAULT_SCOPE, Scope, ShellScope, to_capabilities, to_result, to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from typing_extensions import Self, Unpack

    from ._job import Job
    from ._options import Command, Options, StartOptions
    from ._result import Capabilities, Result, Tool


class Runner:
    """Defaults for commands, and the owner of their jobs. Any thread may use it."""

    def __init__(self, **defaults: Unpack[Options]) -> None:
        self._scope = Scope(defaults)

    def run(self, command: Command, **options: Unpack[Options]) -> Result:
        """As `pinfold.run`, with this Runner's defaults."""
        return _run(self._scope, command, options)

    def start(self, command: Command, **options: Unpack[StartOptions]) -> Job:
        """As `pinfold.start`, with this Runner's defaults."""
        return _start(self._scope, command, options)

    def jobs(self) -> list[Job]:
        """Return the jobs that run or keep processes, those of `run` too."""
        from ._job import list_jobs

        return list_jobs(self._scope)

    def capabilities(self) -> Capabilities:
        """As `pinfold.capabilities`, with this Runner's keeper."""
        return self._scope.request("capabilities", "", b"", to_capabilities)

    def close(self) -> None:
        """End the Runner's jobs, kept ones too, and return when they are gone."""

        def close_everywhere() -> None:
            self._scope.closed = True
            for session, runner in self._scope.places():
                request(session, "runner.close", runner)

        try:
            close_everywhere()
        except BaseException:
            despite_interrupts(close_everywhere)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Shell(Runner):
    """A Runner whose commands share a directory, variables and functions, as in one bash.

    By default it merges the output, and keeps what a command leaves running until it closes.
    """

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

    def call(self, tool: str, arguments: Mapping[str, Any] | str | None = None) -> str:
        """Call a tool with a mapping or its JSON, and return the text for the model.

        Bad arguments get such a text too. Ctrl-C stops the command that the call started.
        """
        return self._scope.request("shell.call", *self._scope.begin_call(tool, arguments), to_text)


def run(command: Command, **options: Unpack[Options]) -> Result:
    """Run a command, and return when everything that it started is gone.

    A string runs in a shell, and a list as it is. A timeout or a failing
    command is a result, unless `check` is true. A command that can't start
    raises OSError. Ctrl-C finishes the cleanup and then propagates.
    """
    return _run(DEFAULT_SCOPE, command, options)


def start(command: Command, **options: Unpack[StartOptions]) -> Job:
    """Start a command, by default with no timeout. It ends at the latest with this process."""
    return _start(DEFAULT_SCOPE, command, options)


def capabilities() -> Capabilities:
    """Probe how commands are contained and confined on this system."""
    return DEFAULT_SCOPE.request("capabilities", "", b"", to_capabilities)


def _run(scope: Scope, command: Command, options: Options) -> Result:
    launch = scope.launch("run", command, options)
    if launch.callbacks:
        from ._job import run_with_callbacks

        return scope.finish_run(run_with_callbacks(scope, launch), launch)
    return scope.finish_run(scope.request("run", launch.members, launch.input, to_result), launch)


def _start(scope: Scope, command: Command, options: StartOptions) -> Job:
    from ._job import start_job

    return start_job(scope, scope.launch("start", command, options))
