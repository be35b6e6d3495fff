"""This process's sessions: which transport they use, and their fate at a fork and at exit."""

from __future__ import annotations

import atexit
import os
import sys
from _thread import RLock

from ._errors import KeeperError, UnsupportedError
from ._interrupts import handles_signals, note_threads
from ._limits import tight_limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._transport import Session

_LIBRARY = {"win32": "pinfold.dll", "darwin": "libpinfold.dylib"}.get(sys.platform, "libpinfold.so")
_EXECUTABLE = "pinfold.exe" if sys.platform == "win32" else "pinfold"
_PACKAGE = os.path.dirname(os.path.abspath(__file__))

# Re-entrant, because a signal handler may run a command.
_lock = RLock()
_sessions: list[Session] = []
_current: Session | None = None
_pid = os.getpid()
_library_loaded_by: int | None = None
_is_exiting = False


def current() -> Session:
    """Return the session for new work."""
    session = _current
    if session is not None and session.takes_work():
        return session
    return replace(session)


def replace(stale: Session | None) -> Session:
    """Open a session in place of `stale`, unless another thread just has."""
    global _current
    if _pid != os.getpid():
        _forget_parent()  # C code can fork without running Python's hooks.
    with _lock:
        if _current is None or _current is stale:
            session = _open()
            _sessions[:] = [*(other for other in _sessions if not other.ended), session]
            previous, _current = _current, session
            if previous is not None:
                previous.retire()
        return _current


def _open() -> Session:
    global _library_loaded_by
    wanted = os.environ.get("PINFOLD_TRANSPORT", "")
    if wanted not in ("", "library", "stdio"):
        raise ValueError(f"PINFOLD_TRANSPORT must be 'library' or 'stdio', not {wanted!r}")
    library = _find_library()
    note_threads()
    limits = tight_limits()
    if wanted != "stdio":
        obstacle = _library_obstacle(limits)
        if obstacle and wanted:
            raise UnsupportedError(f"PINFOLD_TRANSPORT is 'library', but {obstacle}")
        if not obstacle and (
            wanted or os.environ.get("PINFOLD_LIBRARY") or os.path.exists(library)
        ):
            from ._library import LibrarySession

            _library_loaded_by = os.getpid()
            return LibrarySession(library)
    try:
        from ._stdio import StdioSession

        return StdioSession(find_executable(), quiet=bool(limits))
    except (OSError, RuntimeError, MemoryError, ImportError) as error:
        if _is_exiting and not handles_signals():
            raise SystemExit from None
        if limits:
            raise KeeperError(f"pinfold could not start: {error}; {limits}") from None
        raise


def find_executable() -> str:
    return os.path.join(os.path.dirname(_find_library()), _EXECUTABLE)


def _library_obstacle(limits: str) -> str | None:
    if limits:
        return f"the library could abort this process: {limits}"
    if _library_loaded_by not in (None, os.getpid()):
        return "a forked child can't use the library that its parent loaded"
    if sys.platform == "linux":
        try:
            glibc = os.confstr("CS_GNU_LIBC_VERSION")
        except (ValueError, OSError):
            glibc = None
        if not glibc:
            return "the library can only be loaded with glibc"
    return None


def _find_library() -> str:
    """Return where the library belongs. A package for musl has only the executable beside it."""
    override = os.environ.get("PINFOLD_LIBRARY")
    if override:
        return os.path.abspath(override)
    packaged = os.path.join(_PACKAGE, "_native")
    if os.path.isdir(packaged):
        return os.path.join(packaged, _LIBRARY)
    checkout = os.path.normpath(os.path.join(os.path.realpath(_PACKAGE), "..", "..", ".."))
    built = os.path.join(checkout, "build", *(["windows-amd64"] if sys.platform == "win32" else []))
    # Without this, any folder that happens to lie there would be searched for code to load.
    if not os.path.exists(os.path.join(checkout, "cabi", "pinfold.h")):
        raise KeeperError(f"{packaged} is missing: reinstall pinfold, or set PINFOLD_LIBRARY")
    if not any(os.path.exists(os.path.join(built, name)) for name in (_LIBRARY, _EXECUTABLE)):
        raise KeeperError(f"pinfold is not built: run `make` in {checkout}")
    return os.path.join(built, _LIBRARY)


def _forget_parent() -> None:
    global _current, _pid
    _current, _pid = None, os.getpid()
    while _sessions:
        _sessions.pop().forget()


def _close_all() -> None:
    global _is_exiting
    if _pid == os.getpid():
        with _lock:
            _is_exiting, sessions = True, _sessions.copy()
        for session in sessions:
            session.close()


# At import, so that the exit handlers of whoever imports pinfold run before this one.
atexit.register(_close_all)
if sys.platform != "win32":
    # A child must inherit no half-opened session: no import's lock, and no end of a server's pipe.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )
    os.register_at_fork(after_in_child=_forget_parent)
