"""A command and its keyword arguments, as the protocol's spec."""

from __future__ import annotations

import os
from _json import encode_basestring_ascii as quote

from ._wire import dump, dump_duration, dump_os_text, to_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_DURATIONS = frozenset(("timeout", "idle_timeout", "grace"))
_PATHS = frozenset(("cwd", "shell", "spill", "keeper_path"))

_known_environment: tuple[dict[Any, Any] | None, bytes] = (None, b"")


def dump_command(command: object) -> str:
    if isinstance(command, (str, bytes)):
        return f'"command":{dump_os_text(command, "command")}'
    if not isinstance(command, (list, tuple)):
        from collections.abc import Sequence

        if isinstance(command, os.PathLike):
            command = [command]
        if not isinstance(command, Sequence):
            raise TypeError(f"command must be a string or a list, not {type(command).__name__}")
    return f'"argv":[{",".join([dump_os_text(argument, "argv") for argument in command])}]'


def dump_spec(members: list[str], options: Mapping[str, object]) -> tuple[str, bytes]:
    """Add the options to `members`. Return the request's `spec` member, and the input."""
    data = b""
    for name, value in options.items():
        if name in _DURATIONS:
            members.append(f'"{name}_ms":{dump_duration(value, name)}')
        elif name in _PATHS:
            members.append(f'"{name}":{dump_os_text(value, name)}')
        elif name == "env":
            members.append(f'"env":{_dump_env(value)}')
        elif name == "input":
            if value is not None:
                data = to_bytes(value, name)
                members.append('"input":true')
        elif name.endswith("_ms") or name in ("argv", "command"):
            raise TypeError(f"{name} is not an option in Python")
        else:
            members.append(f"{dump(name, 'an option')}:{dump(value, name)}")
    return f',"spec":{{{",".join(members)}}}', data


def _dump_env(env: object) -> str:
    if not hasattr(env, "items"):
        return dump(env, "env")
    pairs = []
    for name, value in env.items():
        if type(name) is type(value) is str and name.isascii() and value.isascii():
            pairs.append(f"{quote(name)}:{quote(value)}")
            continue
        if not isinstance(name, (str, bytes)):
            raise TypeError(f"env names must be strings, not {type(name).__name__}")
        pairs.append(f"{dump(os.fsdecode(name), 'env')}:{dump_os_text(value, 'env')}")
    return f"{{{','.join(pairs)}}}"


def environment() -> bytes:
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
