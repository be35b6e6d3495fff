"""The protocol's JSON.

Importing `json`, with `re`, would add half to the time of a first call. So this
uses the C functions that `json` is made of.
"""

from __future__ import annotations

import os
import sys
from _json import encode_basestring_ascii as quote
from _json import make_scanner
from itertools import count

from ._errors import to_exception

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeAlias

    Fields: TypeAlias = dict[str, Any]
    Body: TypeAlias = bytes | memoryview
    Reply: TypeAlias = tuple[Fields, Body]
    Deliver: TypeAlias = Callable[[Reply], object]

new_id = count(1).__next__

_DURATIONS = frozenset(("timeout", "idle_timeout", "grace", "max_cpu_time", "wait"))
_NOT_FINITE = {"inf": '"Infinity"', "-inf": '"-Infinity"', "nan": '"NaN"'}


class _Grammar:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


_scan = make_scanner(_Grammar)  # type: ignore[arg-type]


def parse(text: str) -> Fields:
    fields: Fields = _scan(text, 0)[0]
    return fields


def frame(request_id: int, op: str, members: str) -> bytes:
    """Make a request of `members`, each with a comma before it. Id 0 asks for no reply."""
    if not request_id:
        return f'{{"op":"{op}"{members}}}'.encode()
    return f'{{"id":{request_id},"op":"{op}"{members}}}'.encode()


def unwrap(reply: Reply) -> Fields:
    """Return what the reply says, or raise its error."""
    message = reply[0]
    if "error" in message:
        raise to_exception(message["error"], path_in(message["error"]))
    fields: Fields = message["ok"]
    return fields


def error_kind(reply: Reply) -> str | None:
    return reply[0]["error"]["kind"] if "error" in reply[0] else None


def decode(body: Body, binary: bool = False) -> Any:
    return bytes(body) if binary else str(body, "utf-8")


def to_os_text(value: str | Fields) -> str:
    """Read what `dump_os_text` writes."""
    if isinstance(value, str):
        return os.fsdecode(value.encode())
    from binascii import a2b_base64

    return os.fsdecode(a2b_base64(value["base64"]))


def path_in(fields: Fields) -> str:
    exact = fields.get("path_base64")
    return to_os_text({"base64": exact} if exact else fields.get("path") or "")


def failure(request_id: int, kind: str, message: str) -> Reply:
    return {"id": request_id, "error": {"kind": kind, "message": message}}, b""


def dump(value: object, option: str) -> str:
    """Write a value as it is, for Go to judge. `option` names it in an error."""
    if isinstance(value, str):
        if not value.isascii():
            # A lone surrogate would make the whole request unreadable.
            try:
                value.encode()
            except UnicodeEncodeError:
                raise ValueError(f"{option} is not valid Unicode: {value!r}") from None
        return quote(value)
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        number = float.__repr__(value)
        return _NOT_FINITE.get(number, number)
    if hasattr(value, "__index__"):
        return str(value.__index__())
    if isinstance(value, (list, tuple)):
        return f"[{','.join([dump(item, option) for item in value])}]"
    if hasattr(value, "items"):
        return dump_mapping(value, option, dump)
    raise TypeError(f"{option} can't take a value of type {type(value).__name__}")


def dump_mapping(value: Any, option: str, dump_item: Callable[[Any, str], str]) -> str:
    if not hasattr(value, "items"):
        return dump(value, option)
    pairs = [f"{dump(str(key), option)}:{dump_item(item, option)}" for key, item in value.items()]
    return f"{{{','.join(pairs)}}}"


def dump_os_text(value: object, option: str) -> str:
    """Write an argument, path or variable, which stands for the bytes that os.fsencode gives."""
    if type(value) is str and value.isascii():
        return quote(value)
    if not isinstance(value, (str, bytes, os.PathLike)):
        return dump(value, option)
    try:
        data = os.fsencode(value)
    except UnicodeEncodeError as error:
        raise ValueError(f"{option} can't be given to the system: {error}") from None
    return dump_text(data, option)


def dump_cwd() -> str:
    """Write the host's directory as a member."""
    try:
        cwd = os.getcwd()
    except FileNotFoundError:
        if sys.platform != "linux":
            raise
        cwd = f"/proc/{os.getpid()}/cwd"  # A directory that has been removed has no other name.
    return f',"cwd":{dump_os_text(cwd, "cwd")}'


def dump_text(data: object, option: str) -> str:
    """Write a str, or any bytes."""
    if not isinstance(data, bytes):
        return dump(data, option)
    try:
        return quote(data.decode())
    except UnicodeDecodeError:
        return f'{{"base64":{dump_base64(data)}}}'


def dump_base64(data: bytes) -> str:
    from binascii import b2a_base64

    return f'"{b2a_base64(data, newline=False).decode()}"'


def to_seconds(duration: object, option: str) -> float:
    """Take seconds or a timedelta."""
    if hasattr(duration, "total_seconds"):
        duration = duration.total_seconds()
    if isinstance(duration, bool) or not hasattr(duration, "__float__"):
        raise TypeError(f"{option} must be a number of seconds, not {type(duration).__name__}")
    try:
        return float(duration)
    except OverflowError:
        return float("inf" if duration > 0 else "-inf")  # type: ignore[operator]


def dump_given(**options: object) -> str:
    """Write as members those that aren't `...`, which leaves a default to Go."""
    return "".join([f",{dump_member(k, v)}" for k, v in options.items() if v is not ...])


def dump_member(name: str, value: object) -> str:
    if name in _DURATIONS:
        milliseconds = None if value is None else to_seconds(value, name) * 1000
        return f'"{name}_ms":{dump(milliseconds, name)}'
    return f"{dump(name, 'an option')}:{dump(value, name)}"


def dump_json(value: object, *, allow_nan: bool = False) -> str:
    """Write a policy or a tool's arguments."""
    import json

    def convert(part: Any) -> Any:
        if hasattr(part, "items"):
            return dict(part)
        if isinstance(part, os.PathLike):
            return os.fspath(part)
        raise TypeError(f"a value of type {type(part).__name__} can't be written as JSON")

    return json.dumps(value, default=convert, ensure_ascii=False, allow_nan=allow_nan)


def to_bytes(data: object, option: str) -> bytes:
    if isinstance(data, bytes):
        return data
    if isinstance(data, str):
        return data.encode("utf-8", "surrogateescape")
    try:
        return memoryview(data).tobytes()  # type: ignore[arg-type]
    except TypeError:
        raise TypeError(f"{option} must be str or bytes, not {type(data).__name__}") from None
