"""The blocking Runner, and the default one."""

from __future__ import annotations

from . import _blocking
from ._result import Result
from ._scope import Scope, to_capabilities

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ._job import Job
    from ._options import Command, Options, StartOptions
    from ._result import Capabilities

DEFAULT_SCOPE = Scope(None)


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

    def capabilities(self) -> Capabilities:
        """As `pinfold.capabilities`, with this Runner's keeper."""
        return to_capabilities(*self._scope.request("capabilities"))

    def close(self) -> None:
        """End the Runner's jobs, kept ones too, and return when they are gone."""

        def close_everywhere() -> None:
            for session, members in self._scope.begin_close():
                _blocking.request(session, "runner.close", members)

        try:
            close_everywhere()
        except BaseException:
            _blocking.despite_interrupts(close_everywhere)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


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
    """Probe how commands are contained on this system."""
    return to_capabilities(*DEFAULT_SCOPE.request("capabilities"))


def _run(scope: Scope, command: Command, options: Options) -> Result:
    launch = scope.launch("run", command, options)
    if launch.callbacks:
        from ._job import run_with_callbacks

        result = run_with_callbacks(scope, launch)
    else:
        result = Result(scope.request("run", launch.members, launch.input)[1])
    if result.cleanup == "kept":
        scope.has_jobs = True
    return result.check() if launch.check else result


def _start(scope: Scope, command: Command, options: StartOptions) -> Job:
    from ._job import start_job

    return start_job(scope, scope.launch("start", command, options))
