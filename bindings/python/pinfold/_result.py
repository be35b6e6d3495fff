"""What calls return: plain values that can be compared and pickled."""

from __future__ import annotations

from ._blocking import request
from ._errors import PinfoldError
from ._session import current
from ._wire import decode, dump_given, path_in, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, KeysView
    from types import EllipsisType
    from typing import Any, Literal

    from ._wire import Body, Fields


class Record:
    """Named values, which can be read as attributes or by key."""

    def __init__(self, **fields: object) -> None:
        self.__dict__ = fields

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def keys(self) -> KeysView[str]:
        return vars(self).keys()

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(sorted(vars(self).items())))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"


class Leftover(Record):
    """A process that had to be ended, was kept, or survived."""

    pid: int
    name: str
    command: str


class Usage(Record):
    """CPU time in seconds, and peak memory."""

    cpu: float
    user: float
    system: float
    peak_memory_bytes: int


class Spill(Record):
    """What became of the spill file."""

    path: str
    bytes: int
    capped: bool
    error: str | None


class ExtraOutput(Record):
    """What the command wrote to one of its `extra_pipes`."""

    data: Any
    bytes: int
    lines: int
    truncated: bool


class Capabilities(Record):
    """How commands are contained here, and how this process reaches pinfold."""

    mechanism: str
    containment: Literal["tree", "best_effort", "unsupported"]
    version: str
    reason: str | None
    #: The mechanism that `sandbox=True` gets, or "none", and why.
    sandbox: str
    sandbox_reason: str | None
    transport: Literal["library", "stdio"]


class Tool(Record):
    """A tool of a Shell or a plugin, as a model is to see it."""

    name: str
    description: str
    #: The JSON Schema of its arguments.
    input_schema: dict[str, Any]


class Result:
    """How a job ended, and what it wrote. docs/options.md describes each field."""

    outcome: Literal[
        "exited",
        "signaled",
        "timed_out",
        "idle_timed_out",
        "canceled",
        "output_limit",
        "memory_limit",
        "cpu_limit",
        "process_limit",
        "file_limit",
        "lost",
    ]
    ok: bool
    pid: int | None
    exit_code: int | None
    signal: str | None
    signal_number: int | None
    #: str, or bytes with encoding="bytes".
    stdout: Any
    stderr: Any
    truncated: bool
    stdout_bytes: int
    stdout_lines: int
    stdout_truncated: bool
    stderr_bytes: int
    stderr_lines: int
    stderr_truncated: bool
    extra_outputs: dict[int, ExtraOutput]
    containment: Literal["tree", "best_effort"]
    mechanism: str
    cleanup: Literal["verified", "unverified", "incomplete", "kept", "released"]
    leftovers: list[Leftover]
    spill: Spill | None
    sandbox: Literal["namespaces", "landlock", "seatbelt"] | None

    def __init__(self, fields: Fields, body: Body) -> None:
        self._fields = fields
        self.__dict__.update(fields)
        binary, start = fields["binary"], fields["stdout_size"]
        end = start + fields["stderr_size"]
        self.stdout = decode(body[:start], binary)
        self.stderr = decode(body[start:end], binary)
        self.extra_outputs = {}
        for extra in fields.get("extra_outputs") or ():
            start, end = end, end + extra["size"]
            self.extra_outputs[extra["fd"]] = ExtraOutput(
                data=decode(body[start:end], binary),
                bytes=extra["bytes"],
                lines=extra["lines"],
                truncated=extra["truncated"],
            )
        leftovers, spill = fields["leftovers"], fields["spill"]
        self.leftovers = [Leftover(**leftover) for leftover in leftovers] if leftovers else []
        self.spill = spill and Spill(
            path=path_in(spill), bytes=spill["bytes"], capped=spill["capped"], error=spill["error"]
        )

    @property
    def duration(self) -> float:
        """Wall time, in seconds."""
        return float(self._fields["duration_ms"] / 1000)

    @property
    def usage(self) -> Usage:
        usage = self._fields["usage"]
        return Usage(
            cpu=usage["cpu_ms"] / 1000,
            user=usage["user_ms"] / 1000,
            system=usage["system_ms"] / 1000,
            peak_memory_bytes=usage["peak_memory_bytes"],
        )

    def check(self) -> Result:
        """Return the result if it is `ok`, and raise CommandError if not."""
        if not self.ok:
            raise CommandError(self)
        return self

    def render(self, max_bytes: int | EllipsisType | None = ...) -> str:
        """Return the text to show a model: the output, what was cut, and why it ended.

        It is cleaned, and cut to `max_bytes` (30,000 unless given; None lifts it).
        """
        outputs = [self.stdout, self.stderr, *(e.data for e in self.extra_outputs.values())]
        parts = [part.encode() if isinstance(part, str) else part for part in outputs]
        # The caller may have edited the output, to redact it for one.
        fields = {**self._fields, "stdout_size": len(parts[0]), "stderr_size": len(parts[1])}
        extras = zip(self._fields["extra_outputs"], parts[2:], strict=False)
        fields["extra_outputs"] = [{**extra, "size": len(part)} for extra, part in extras]
        members = dump_given(result=fields, max_bytes=max_bytes)
        reply = request(current(), "render", members, b"".join(parts))
        unwrap(reply)
        return str(reply[1], "utf-8")

    def to_dict(self) -> Fields:
        """Return the fields under their JSON names. Output that is bytes stays so."""
        fields = {**self._fields, "stdout": self.stdout, "stderr": self.stderr}
        del fields["stdout_size"], fields["stderr_size"]
        fields["extra_outputs"] = [{"fd": fd, **vars(e)} for fd, e in self.extra_outputs.items()]
        return fields

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((self.pid, self.duration))

    def __repr__(self) -> str:
        shown = ("outcome", "exit_code", "signal", "cleanup", "stdout", "stderr")
        return f"Result({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"


class CommandError(PinfoldError):
    """A command that was run with `check=True` did not succeed."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        result = self.result
        cause = f"the command failed: {result.outcome}"
        if result.exit_code is not None:
            cause += f", exit code {result.exit_code}"
        if result.signal is not None:
            cause += f", {result.signal}"
        if result.cleanup == "incomplete":
            cause += ", and some of its processes survived"
        return cause
