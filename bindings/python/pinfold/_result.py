"""What calls return: plain values that can be compared and pickled."""

from __future__ import annotations

from . import _blocking, _session
from ._errors import CommandError
from ._wire import dump, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, KeysView
    from typing import Any, Literal

    from ._wire import Body, Fields, Reply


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
    transport: Literal["library", "stdio"]


def decode(body: Body, binary: bool) -> Any:
    return bytes(body) if binary else str(body, "utf-8")


class Result:
    """How a job ended, and what it wrote. docs/options.md describes each field."""

    outcome: Literal[
        "exited", "signaled", "timed_out", "idle_timed_out", "canceled", "output_limit", "lost"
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

    def __init__(self, reply: Reply) -> None:
        fields = self._fields = unwrap(reply)
        self.__dict__.update(fields)
        body, binary = reply[1], fields["binary"]
        start = fields["stdout_size"]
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
        self.spill = spill and Spill(**spill)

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

    def render(self) -> str:
        """Return the text to show a model: the output, what was cut, and why it ended."""
        outputs = [self.stdout, self.stderr, *(e.data for e in self.extra_outputs.values())]
        parts = [part.encode() if isinstance(part, str) else part for part in outputs]
        # The caller may have edited the output, to redact it for one.
        fields = {**self._fields, "stdout_size": len(parts[0]), "stderr_size": len(parts[1])}
        extras = zip(self._fields["extra_outputs"], parts[2:], strict=False)
        fields["extra_outputs"] = [{**extra, "size": len(part)} for extra, part in extras]
        members = f',"result":{dump(fields, "result")}'
        reply = _blocking.request(_session.current(), "render", members, b"".join(parts))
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
