"""The protocol's JSON.

Importing `json` takes longer than running a command, so this uses the C
functions that `json` is made of.
"""

from __future__ import annotations

import os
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
    Step: TypeAlias = Callable[[], object]

new_id = count(1).__next__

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


def frame(request_id: int | None, op: str, members: str) -> bytes:
    """Make a request of `members`, in which each member has a comma before it."""
    if request_id is None:
        return f'{{"op":"{op}"{members}}}'.encode()
    return f'{{"id":{request_id},"op":"{op}"{members}}}'.encode()


def unwrap(reply: Reply) -> Fields:
    """Return what the reply says, or raise its error."""
    message = reply[0]
    if "error" in message:
        raise to_exception(message["error"])
    fields: Fields = message["ok"]
    return fields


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
        pairs = [f"{dump(str(key), option)}:{dump(item, option)}" for key, item in value.items()]
        return f"{{{','.join(pairs)}}}"
    raise TypeError(f"{option} can't take a value of type {type(value).__name__}")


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


def dump_duration(duration: object, option: str) -> str:
    """Write it as milliseconds."""
    return "null" if duration is None else dump(to_seconds(duration, option) * 1000, option)


def to_bytes(data: object, option: str) -> bytes:
    if isinstance(data, bytes):
        return data
    if isinstance(data, str):
        return data.encode("utf-8", "surrogateescape")
    try:
        return memoryview(data).tobytes()  # type: ignore[arg-type]
    except TypeError:
        raise TypeError(f"{option} must be str or bytes, not {type(data).__name__}") from None
