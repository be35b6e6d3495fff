"""The package's exceptions, and the protocol's errors as Python's own."""

from __future__ import annotations

import errno

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class PinfoldError(RuntimeError):
    """A failure for which Python has no exception of its own."""


class ClosedError(PinfoldError):
    """The Runner, job or plugin is closed, or belongs to the parent of this process."""


class KeeperError(PinfoldError):
    """pinfold's own library or executable is missing, of another version, or doesn't answer."""


class UnsupportedError(PinfoldError):
    """This system lacks the mechanism or the option, or `require` isn't met."""


class OutputEndedError(PinfoldError, EOFError):
    """The output ended without what `Job.wait_for` was looking for."""


class OutputDroppedError(PinfoldError):
    """Nobody read the live output, so a write failed or a wait gave the rest of it up."""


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
    "overflow": OutputDroppedError,
    "plugin": PluginError,
    "denied": DeniedError,
}


def to_exception(error: dict[str, Any], path: str | None) -> Exception:
    kind, message = error["kind"], error["message"]
    if kind not in ("start", "system"):
        return _BY_KIND.get(kind, PinfoldError)(message)
    # By name first, because Windows numbers its errors differently from errno.
    number = getattr(errno, error.get("code") or "", error.get("errno"))
    if not number:
        return OSError(message)
    return OSError(number, message, path) if path else OSError(number, message)
