"""The types of the keyword arguments. Nothing imports this unless it is asked for."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict

OsText: TypeAlias = str | bytes | PathLike[str] | PathLike[bytes]
Command: TypeAlias = OsText | Sequence[OsText]
Data: TypeAlias = str | bytes | bytearray | memoryview
Seconds: TypeAlias = float | timedelta
Stdio: TypeAlias = Literal["pipe", "null", "inherit"]
Stream: TypeAlias = Literal["stdout", "stderr"] | int
Policy: TypeAlias = OsText | Mapping[str, Any]
Callback: TypeAlias = Callable[[Any], object]


class Options(TypedDict, total=False):
    """What `run`, `start` and `Runner` take. docs/options.md describes each."""

    shell: OsText | None
    cwd: OsText | None
    env: Mapping[str, OsText | None] | Mapping[bytes, OsText | None] | None
    inherit_env: bool | None
    input: Data | None
    stdin: Stdio | None
    stdout: Stdio | None
    stderr: Stdio | None
    extra_pipes: Mapping[int, Literal["input", "output"]] | None
    timeout: Seconds | None
    idle_timeout: Seconds | None
    grace: Seconds | None
    until: Literal["exit", "eof"] | None
    on_leftovers: Literal["kill", "keep", "release"] | None
    max_output_bytes: int | None
    max_output_lines: int | None
    truncate: Literal["head_tail", "head", "tail"] | None
    on_overflow: Literal["truncate", "stop"] | None
    merge: bool | None
    spill: OsText | None
    max_spill_bytes: int | None
    encoding: str | None
    clean: bool | None
    require: Literal["tree"] | None
    keeper_path: OsText | None
    check: bool
    on_stdout: Callback | None
    on_stderr: Callback | None
    live_format: Literal["text", "lines", "bytes"] | None


class StartOptions(Options, total=False):
    """What `start` takes."""

    live: bool | Stream | Sequence[Stream] | None
