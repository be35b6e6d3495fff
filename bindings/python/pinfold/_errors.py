"""The package's exceptions, and the protocol's errors as Python's own."""

from __future__ import annotations

import errno

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._result import Result


class PinfoldError(RuntimeError):
    """A failure for which Python has no exception of its own."""


class CommandError(PinfoldError):
    """A command that was run with `check=True` did not succeed."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        result = self.result
        cause = f"the command failed: {result.outcome}"
        if result.exit_code is not None:
            cause += f", exit code {result.exit_code}"
        if result.signal is not None:
            cause += f", {result.signal}"
        if result.cleanup == "incomplete":
            cause += ", and some of its processes survived"
        return cause


class ClosedError(PinfoldError):
    """The Runner, job or plugin is closed, or belongs to the parent of this process."""


class KeeperError(PinfoldError):
    """pinfold's own library or executable is missing, of another version, or doesn't answer."""


class UnsupportedError(PinfoldError):
    """This system lacks the mechanism or the option, or `require` isn't met."""


class OutputEndedError(PinfoldError, EOFError):
    """The output ended without what `Job.wait_for` was looking for."""


class OutputDroppedError(PinfoldError):
    """Live output was given up, because a wait would otherwise never have ended."""


class PluginError(PinfoldError):
    """A plugin could not be loaded, or its call failed."""


class DeniedError(PluginError):
    """A plugin asked for something that its policy doesn't grant."""


_BY_KIND: dict[str, type[Exception]] = {
    "invalid": ValueError,
    "type": TypeError,
    "timeout": TimeoutError,
    "keeper": KeeperError,
    "unsupported": UnsupportedError,
    "closed": ClosedError,
    "ended": OutputEndedError,
    "plugin": PluginError,
    "denied": DeniedError,
}


def to_exception(error: dict[str, Any]) -> Exception:
    kind, message = error["kind"], error["message"]
    if kind not in ("start", "system"):
        return _BY_KIND.get(kind, PinfoldError)(message)
    # By name first, because Windows numbers its errors differently from errno.
    number = getattr(errno, error.get("code") or "", error.get("errno"))
    if not number:
        return OSError(message)
    if error.get("path"):
        return OSError(number, message, error["path"])
    return OSError(number, message)
