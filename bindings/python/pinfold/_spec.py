"""A command and its keyword arguments, as the protocol's spec."""

from __future__ import annotations

import os
import sys
from _json import encode_basestring_ascii as quote

from ._habits import KEYWORDS, refuse_subprocess_habit
from ._wire import dump, dump_base64, dump_mapping, dump_member, dump_os_text, to_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

STREAMS = {"stdout": 1, "stderr": 2}
# The options that are about Python's side of a call, and so never reach Go as they are.
PYTHON_OPTIONS = frozenset(("check", "on_stdout", "on_stderr", "live", "live_format"))
# A longer input is not copied just to put the environment before it.
_LONGEST_JOINED_INPUT = 256 * 1024

_known_environment: tuple[dict[Any, Any] | None, bytes] = (None, b"")


class Launch:
    """A call of `run` or `start`, in the protocol's terms."""

    check = by_line = False
    callbacks: Mapping[int, Any] = {}
    #: The descriptors to iterate over: none, some, or True for all.
    live: list[int] | bool = False

    def __init__(self, op: str, command: Any, options: dict[str, Any]) -> None:
        self.op = op
        if not PYTHON_OPTIONS.isdisjoint(options):
            self._take_python_options(options)
        self.command = _to_command(command)
        self.extra_pipes: Mapping[int, object] = options.get("extra_pipes") or {}
        self.members, self.input = dump_spec([_dump_command(self.command)], options)
        if op != self.op:
            self.members += ',"as_run":true'

    def pipes(self, use: str) -> list[int]:
        """Return the extra descriptors that are the command's "input", or its "output"."""
        return [int(fd) for fd, given in self.extra_pipes.items() if given == use]

    def _take_python_options(self, options: dict[str, Any]) -> None:
        self.check = bool(options.pop("check", False))
        self.callbacks = take_callbacks(options)
        live = options.pop("live", None)
        if live and self.op == "run":
            raise TypeError("live is an option of start: run takes on_stdout and on_stderr")
        self.live = live is True or _descriptors(live)
        self.by_line = options.get("live_format") == "lines"
        if self.live is True:
            if self.callbacks:
                raise ValueError("live must name its streams when another one has a callback")
            options["live"] = True
        elif self.live or self.callbacks:
            if not self.callbacks.keys().isdisjoint(self.live or ()):
                raise ValueError("live names a stream that has a callback")
            options["live"] = [*self.callbacks, *(self.live or ())]
        if self.callbacks:
            self.op = "start"


def take_callbacks(options: dict[str, Any]) -> dict[int, Any]:
    callbacks = {}
    for stream, fd in STREAMS.items():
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
        if isinstance(stream, str) and stream not in STREAMS:
            raise ValueError(f"live must name 'stdout', 'stderr' or a descriptor, not {stream!r}")
    return [STREAMS.get(stream, stream) for stream in streams]


def _to_command(command: object) -> Any:
    if isinstance(command, (str, bytes)):
        return command
    if isinstance(command, (list, tuple)):
        return tuple(command)
    from collections.abc import Sequence

    if isinstance(command, os.PathLike):
        return [command]
    if not isinstance(command, Sequence):
        raise TypeError(f"command must be a string or a list, not {type(command).__name__}")
    return tuple(command)


def _dump_command(command: Any) -> str:
    if isinstance(command, (str, bytes)):
        return f'"command":{dump_os_text(command, "command")}'
    return f'"argv":{_dump_os_texts(command, "argv")}'


def _dump_os_texts(values: Any, option: str) -> str:
    return f"[{','.join([dump_os_text(value, option) for value in values])}]"


def dump_spec(members: list[str], options: Mapping[str, Any]) -> tuple[str, bytes]:
    """Add the options to `members`. Return the request's `spec` member, and the input."""
    data = b""
    for name, value in options.items():
        if name in KEYWORDS:
            refuse_subprocess_habit(name, value)
        if name in _WRITERS:
            members.append(f'"{name}":{_WRITERS[name](value, name)}')
        elif name == "input":
            if value is not None:
                data = to_bytes(value, name)
                members.append('"input":"text"' if isinstance(value, str) else '"input":true')
        elif name.endswith("_ms"):
            raise TypeError(f"{name} is not an option in Python: write {name[:-3]}, in seconds")
        else:
            members.append(dump_member(name, value))
    return f',"spec":{{{",".join(members)}}}', data


def _dump_env(env: Any, option: str) -> str:
    if not hasattr(env, "items"):
        return dump(env, option)
    pairs = []
    for name, value in env.items():
        if type(name) is type(value) is str and name.isascii() and value.isascii():
            pairs.append(f"{quote(name)}:{quote(value)}")
            continue
        if not isinstance(name, (str, bytes)):
            raise TypeError(f"env names must be strings, not {type(name).__name__}")
        pairs.append(f"{dump(os.fsdecode(name), option)}:{dump_os_text(value, option)}")
    return f"{{{','.join(pairs)}}}"


COMPRESSING = ("gzip", "bz2", "lzma", "compression")


def is_file(value: object) -> bool:
    return hasattr(value, "fileno") or (isinstance(value, int) and not isinstance(value, bool))


def _compresses(stream: object) -> bool:
    return type(getattr(stream, "buffer", stream)).__module__.split(".")[0] in COMPRESSING


def _dump_stream(stream: Any, option: str) -> str:
    """Write a name such as "pipe" as it is, and a file, socket or descriptor as its number."""
    if not is_file(stream):
        return dump(stream, option)
    if _compresses(stream):
        raise TypeError(
            f"{option} is a {type(stream).__name__}, whose descriptor has other bytes than it does"
        )
    try:
        fd = stream if isinstance(stream, int) else stream.fileno()
    except OSError:
        advice = "use input=" if option == "stdin" else "take the output from the result"
        raise TypeError(
            f"{option} is a {type(stream).__name__}, which has no descriptor: {advice}"
        ) from None
    except ValueError:
        fd = -1
    if fd < 0:
        raise ValueError(f"{option} is closed, or is no descriptor: {stream!r}")
    if hasattr(stream, "flush"):
        stream.flush()  # Or what the host has written would come after the command's output.
    if sys.platform == "win32" and not hasattr(stream, "recv"):
        import msvcrt

        fd = msvcrt.get_osfhandle(fd)
    return f'{{"fd":{fd}}}'


def _dump_extra_pipes(pipes: Any, option: str) -> str:
    return dump_mapping(pipes, option, _dump_stream)


def _dump_sandbox(sandbox: Any, option: str) -> str:
    def dump_rule(rule: Any, option: str) -> str:
        is_list = isinstance(rule, (list, tuple, set, frozenset))
        return _dump_os_texts(rule, option) if is_list else dump_os_text(rule, option)

    return dump_mapping(sandbox, option, dump_rule)


_WRITERS = {
    **dict.fromkeys(("cwd", "shell", "spill", "keeper_path"), dump_os_text),
    **dict.fromkeys(("stdin", "stdout", "stderr"), _dump_stream),
    "extra_pipes": _dump_extra_pipes,
    "env": _dump_env,
    "sandbox": _dump_sandbox,
}


def add_host(members: str, data: bytes, more: str) -> tuple[str, bytes]:
    """Complete a request with the host's environment as it is now, and `more` members of `host`."""
    block = _environment()
    if len(data) <= _LONGEST_JOINED_INPUT:
        return f'{members},"host":{{"env_size":{len(block)}{more}}}', block + data
    return f'{members},"host":{{"env":{dump_base64(block)}{more}}}', data


def _environment() -> bytes:
    """Return os.environ as the protocol's block, which is built again only after a change."""
    global _known_environment
    # Going through os.environ decodes every entry, at a hundred times the cost
    # of comparing the dict behind it. A stand-in, as in tests, has no such dict.
    variables = getattr(os.environ, "_data", os.environ)
    known, block = _known_environment
    if variables != known:
        known = dict(variables)
        block = b"".join([b"%b=%b\0" % (os.fsencode(k), os.fsencode(v)) for k, v in known.items()])
        _known_environment = known, block
    return block
