"""What a Runner or a Shell is, apart from whether its calls block or are awaited."""

from __future__ import annotations

import os

from ._blocking import request
from ._errors import ClosedError
from ._interrupts import Finalizer
from ._result import Capabilities, Result, Tool
from ._session import current, replace
from ._spec import PYTHON_OPTIONS, Launch, add_host, dump_spec, is_file, take_callbacks
from ._wire import dump_cwd, dump_given, dump_json, error_kind, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any, TypeVar
    from weakref import ref

    from ._transport import Session
    from ._wire import Reply

    Made = TypeVar("Made")

# A server that is replaced this often in one call won't get better.
ATTEMPTS = 8
_STALE = object()


class Scope:
    """A Runner's defaults, and its handle in each session that it has been used in.

    After a fork or a change of server, it opens itself again in the new session.
    """

    _opener = "runner.open"

    def __init__(self, defaults: Mapping[str, Any] | None) -> None:
        """Without `defaults`, this is each session's own Runner."""
        self.closed = False
        #: The Job objects that exist, by session and id.
        self.jobs: dict[tuple[Session, int], ref[Any]] = {}
        self._handles: dict[Session, int] = {}
        # They close a dropped Runner. One that may have a process lasts until exit instead.
        self._closers: list[Finalizer] = []
        self._spec: tuple[str, bytes] | None = None
        self._python_defaults: dict[str, Any] = {}
        if defaults is None:
            return
        if "live" in defaults:
            raise TypeError("live is an option of start, not of a Runner")
        take_callbacks(dict(defaults))
        # A file is given again with each command, so that it is flushed for each.
        self._python_defaults = {
            name: value
            for name, value in defaults.items()
            if name in PYTHON_OPTIONS
            or name == "extra_pipes"
            or (name.startswith("std") and is_file(value))
        }
        for_go = {
            k: v for k, v in defaults.items() if k == "live_format" or k not in PYTHON_OPTIONS
        }
        # The directory places the sandbox, also when the Runner opens again elsewhere.
        self._spec, self._cwd = dump_spec([], for_go), dump_cwd()
        self.member(current())

    def launch(self, op: str, command: object, options: Any) -> Launch:
        if self._python_defaults:
            options = {**self._python_defaults, **options}
        return Launch(op, command, options)

    def finish_run(self, result: Result, launch: Launch) -> Result:
        if result.cleanup == "kept":
            self.note_job()
        return result.check() if launch.check else result

    def note_job(self) -> None:
        """Note that a process may be running that no call is waiting for."""
        for closer in self._closers:
            closer.__del__ = tuple

    def session(self, stale: Session | None = None) -> Session:
        """Return the session for new work, in place of one that no longer suits the host."""
        return current() if stale is None else replace(stale)

    def address(self, session: Session, members: str, data: bytes) -> tuple[str, bytes]:
        """Complete a request with this Runner and the host as it is now."""
        return add_host(members + self.member(session), data, session.describe_thread())

    def member(self, session: Session) -> str:
        if self._spec is None:
            return ""
        if session not in self._handles and not self.closed:
            handle = 0

            def keep(reply: Reply) -> None:
                nonlocal handle
                unwrap(reply)
                handle = reply[0]["id"]
                close = session.post_later("runner.close", f',"runner":{handle}')
                # Another thread may have opened or closed the Runner meanwhile.
                if self._handles.setdefault(session, handle) != handle or self.closed:
                    close()
                else:
                    self._closers.append(Finalizer(close))

            try:
                request(session, self._opener, *add_host(*self._spec, self._cwd), keep)
            except BaseException:
                if self._handles.get(session) == handle:
                    del self._handles[session]  # The interrupt has closed it.
                raise
        if self.closed:
            raise ClosedError(f"the {self._opener.split('.')[0].title()} is closed")
        return f',"runner":{self._handles[session]}'

    def request(
        self, op: str, members: str, data: bytes, use: Callable[[Session, Reply], Made]
    ) -> Made:
        """Make a blocking request, of a new server if the present one no longer suits the host."""
        session, attempts = self.session(), ATTEMPTS

        def use_unless_stale(reply: Reply) -> Any:
            return (
                _STALE if attempts and error_kind(reply) == "host_changed" else use(session, reply)
            )

        while True:
            made: Made = request(
                session, op, *self.address(session, members, data), use_unless_stale
            )
            if made is not _STALE:
                return made
            session, attempts = self.session(session), attempts - 1

    def places(self) -> list[tuple[Session, str]]:
        """Return the sessions in which it may have jobs, each with its `runner` member."""
        handles = self._handles.copy().items()
        return [(s, f',"runner":{handle}') for s, handle in handles if s.is_reachable()]


class ShellScope(Scope):
    """A Shell's state lives in one session, so it never opens itself again."""

    _opener = "shell.open"

    def session(self, stale: Session | None = None) -> Session:
        (session,) = self._handles
        session.require_ours()
        if session.ended and not session.closed:
            raise ClosedError("`pinfold serve` has ended, and the Shell with it: open a new one")
        if stale is not None or not (session.closed or session.takes_work()):
            raise ClosedError(
                "this process's rights or limits have changed, which the Shell's "
                "`pinfold serve` can't follow: open a new Shell"
            )
        return session

    def cwd(self) -> str:
        reply = self._ask("shell.cwd")
        unwrap(reply)
        return os.fsdecode(bytes(reply[1]))

    def tools(self) -> list[Tool]:
        return [Tool(**tool) for tool in unwrap(self._ask("shell.tools"))["tools"]]

    def begin_call(self, tool: str, arguments: object) -> tuple[str, bytes]:
        """Return the members and the body. A model wrote the arguments, so Go judges them."""
        self.note_job()
        if not isinstance(arguments, str):
            arguments = dump_json({} if arguments is None else arguments, allow_nan=True)
        return dump_given(tool=tool), arguments.encode(errors="backslashreplace")

    def _ask(self, op: str) -> Any:
        (session,) = self._handles
        return request(session, op, self.member(session))


def to_result(_: Session, reply: Reply) -> Result:
    return Result(unwrap(reply), reply[1])


def to_text(_: Session, reply: Reply) -> str:
    unwrap(reply)
    return str(reply[1], "utf-8")


def to_capabilities(session: Session, reply: Reply) -> Capabilities:
    unsaid = {"reason": None, "sandbox_reason": None}
    return Capabilities(**{**unsaid, **unwrap(reply), "transport": session.transport})


DEFAULT_SCOPE = Scope(None)
