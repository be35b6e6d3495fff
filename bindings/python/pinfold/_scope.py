"""What a Runner is, apart from whether its calls block or are awaited."""

from __future__ import annotations

from . import _blocking, _session
from ._errors import ClosedError
from ._result import Capabilities
from ._spec import dump_command, dump_spec, environment
from ._wire import dump_base64, frame, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from ._session import Session
    from ._wire import Reply

# The options that are about Python's side of a call, and so never reach Go as they are.
_PYTHON_OPTIONS = frozenset(("check", "on_stdout", "on_stderr", "live", "live_format"))
_STREAMS = {"stdout": 1, "stderr": 2}
# A server that is replaced this often in one call won't get better.
ATTEMPTS = 8
# A longer input is not copied just to put the environment before it.
_LONGEST_JOINED_INPUT = 256 * 1024


class Launch:
    """A call of `run` or `start`, in the protocol's terms."""

    check = False
    callbacks: Mapping[int, Any] = {}
    #: The descriptors to iterate over: none, some, or True for all.
    live: list[int] | bool = False
    by_line = False
    extra_pipes: Mapping[int, str] | None = None

    def __init__(self, op: str, command: object, options: dict[str, Any]) -> None:
        self.op = op
        if not _PYTHON_OPTIONS.isdisjoint(options):
            self._take_python_options(options)
        self.members, self.input = dump_spec([dump_command(command)], options)
        if op != self.op:
            self.members += ',"as_run":true'

    def _take_python_options(self, options: dict[str, Any]) -> None:
        self.check = bool(options.pop("check", False))
        self.callbacks = _take_callbacks(options)
        live = options.pop("live", None)
        if live and self.op == "run":
            raise TypeError("live is an option of start: run takes on_stdout and on_stderr")
        self.live = live is True or _descriptors(live)
        self.extra_pipes = options.get("extra_pipes")
        self.by_line = options.get("live_format") == "lines"
        if self.live is True:
            if self.callbacks:
                raise ValueError("live must name its streams when another one has a callback")
            options["live"] = True
        elif self.live or self.callbacks:
            if any(fd in self.callbacks for fd in self.live or ()):
                raise ValueError("live names a stream that has a callback")
            options["live"] = [*self.callbacks, *(self.live or ())]
        if self.callbacks:
            self.op = "start"


def _take_callbacks(options: dict[str, Any]) -> dict[int, Any]:
    callbacks = {}
    for stream, fd in _STREAMS.items():
        callback = options.pop(f"on_{stream}", None)
        if callback is not None:
            if not callable(callback):
                raise TypeError(f"on_{stream} must be callable, not {type(callback).__name__}")
            callbacks[fd] = callback
    return callbacks


def _descriptors(live: object) -> list[int]:
    if live is None or live is False:
        return []
    streams: Any = live if isinstance(live, (list, tuple, set, frozenset)) else [live]
    for stream in streams:
        if not isinstance(stream, (str, int)):
            raise TypeError(f"live must be True or name streams, not {type(stream).__name__}")
        if isinstance(stream, str) and stream not in _STREAMS:
            raise ValueError(f"live must name 'stdout', 'stderr' or a descriptor, not {stream!r}")
    return [_STREAMS.get(stream, stream) for stream in streams]


class Scope:
    """A Runner's defaults, and its handle in each session that it has been used in.

    After a fork or a change of server, it opens itself again in the new session.
    """

    def __init__(self, defaults: Mapping[str, Any] | None) -> None:
        """Without `defaults`, this is each session's own Runner."""
        self.closed = False
        #: Whether a process may be running that no call is waiting for.
        self.has_jobs = False
        self._handles: dict[Session, int] = {}
        self._spec: tuple[str, bytes] | None = None
        self._python_defaults: dict[str, Any] = {}
        if defaults is None:
            return
        if "live" in defaults:
            raise TypeError("live is an option of start, not of a Runner")
        known_here = _PYTHON_OPTIONS | {"extra_pipes"}
        self._python_defaults = {k: v for k, v in defaults.items() if k in known_here}
        _take_callbacks(dict(defaults))
        self._spec = dump_spec(
            [],
            {k: v for k, v in defaults.items() if k == "live_format" or k not in _PYTHON_OPTIONS},
        )
        self._member(_session.current())

    def launch(self, op: str, command: object, options: Any) -> Launch:
        if self._python_defaults:
            options = {**self._python_defaults, **options}
        return Launch(op, command, options)

    def address(self, session: Session, members: str, data: bytes) -> tuple[str, bytes]:
        """Complete a request with this Runner and the host as it is now."""
        block = environment()
        if len(data) <= _LONGEST_JOINED_INPUT:
            env, data = f'"env_size":{len(block)}', block + data
        else:
            env = f'"env":{dump_base64(block)}'
        return members + self._member(session) + session.describe_host(env), data

    def _member(self, session: Session) -> str:
        if self._spec is None:
            return ""
        if session not in self._handles and not self.closed:
            reply = _blocking.request(session, "runner.open", *self._spec)
            unwrap(reply)
            handle = reply[0]["id"]
            # Another thread may have opened or closed the Runner meanwhile.
            if self._handles.setdefault(session, handle) != handle or self.closed:
                session.post(frame(None, "runner.close", f',"runner":{handle}'))
        if self.closed:
            raise ClosedError("the Runner is closed")
        return f',"runner":{self._handles[session]}'

    def request(
        self, op: str, members: str = "", data: bytes = b"", sent: _blocking.Sent | None = None
    ) -> tuple[Session, Reply]:
        """Make a blocking request, of a new server if the present one no longer suits the host."""
        session, attempts = _session.current(), ATTEMPTS
        while True:
            reply = _blocking.request(session, op, *self.address(session, members, data), sent)
            attempts -= 1
            if not (attempts and needs_new_server(reply)):
                return session, reply
            session = _session.replace(session)

    def begin_close(self) -> list[tuple[Session, str]]:
        """Refuse new work, and return where to send `runner.close`, with its members."""
        self.closed = True
        handles = self._handles.copy().items()
        return [(s, f',"runner":{handle}') for s, handle in handles if s.is_ours() and not s.ended]

    def __del__(self) -> None:
        # Losing sight of a Runner ends no process. One that may have some lasts until exit.
        if not self.has_jobs and not self.closed:
            for session, handle in self._handles.items():
                session.post(b'{"op":"runner.close","runner":%d}' % handle)


def needs_new_server(reply: Reply) -> bool:
    return "error" in reply[0] and reply[0]["error"]["kind"] == "host_changed"


def to_capabilities(session: Session, reply: Reply) -> Capabilities:
    return Capabilities(**{"reason": None, **unwrap(reply), "transport": session.transport})
