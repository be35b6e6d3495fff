"""The types of the keyword arguments. Nothing imports this unless it is asked for."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

OsText: TypeAlias = str | bytes | PathLike[str] | PathLike[bytes]
Command: TypeAlias = OsText | Sequence[OsText]
Data: TypeAlias = str | bytes | bytearray | memoryview
Seconds: TypeAlias = float | timedelta
Stream: TypeAlias = Literal["stdout", "stderr"] | int
Policy: TypeAlias = OsText | Mapping[str, Any]
Callback: TypeAlias = Callable[[Any], object]


class HasFileno(Protocol):
    def fileno(self) -> int: ...


File: TypeAlias = HasFileno | int
Stdio: TypeAlias = Literal["pipe", "null", "inherit"] | File


class Terminal(TypedDict, total=False):
    """The size that `pty` takes."""

    cols: int
    rows: int


class Sandbox(TypedDict, total=False):
    """The rules that `sandbox` takes. docs/sandbox.md describes each."""

    write: Sequence[OsText]
    read: Sequence[OsText]
    hide: Sequence[OsText]
    protect: Sequence[OsText]
    network: bool
    unix_sockets: bool
    require: Literal["namespaces"] | None


class Options(TypedDict, total=False):
    """What `run`, `start`, `Runner` and `Shell` take. docs/options.md describes each."""

    shell: OsText | None
    cwd: OsText | None
    env: Mapping[str, OsText | None] | Mapping[bytes, OsText | None] | None
    inherit_env: bool | None
    unattended: bool | None
    input: Data | None
    stdin: Stdio | None
    stdout: Stdio | None
    stderr: Stdio | None
    extra_pipes: Mapping[int, Literal["input", "output"] | File] | None
    pty: bool | Terminal | None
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
    sandbox: bool | Sandbox | None
    max_memory_bytes: int | None
    max_cpu_time: Seconds | None
    max_processes: int | None
    max_file_bytes: int | None
    require: Literal["tree"] | None
    keeper_path: OsText | None
    check: bool
    on_stdout: Callback | None
    on_stderr: Callback | None
    live_format: Literal["text", "lines", "bytes"] | None


class StartOptions(Options, total=False):
    """What `start` takes."""

    live: bool | Stream | Sequence[Stream] | None
