"""What a Job's methods tell of it."""

from __future__ import annotations

from ._result import Record, Result
from ._wire import decode, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    from ._wire import Reply


class Output(Record):
    """What `Job.read` found."""

    #: str, or bytes with encoding="bytes".
    text: Any
    #: Where the next read goes on.
    cursor: int
    #: The bytes before `text` that were no longer there.
    gap: int
    done: bool


class Match(Record):
    """What `Job.wait_for` found."""

    text: str
    groups: tuple[str | None, ...]
    #: The place after the match, for `read` and `wait_for`.
    cursor: int

    def group(self, number: int = 0) -> str | None:
        """Return the whole match or one group, numbered as in `re`."""
        return (self.text, *self.groups)[number]


class Progress(Record):
    """What `Job.progress` found."""

    __slots__ = ("_rendered",)
    _rendered: str | None

    #: What is new since the last `progress`, or the screen of a full-screen program.
    text: str
    state: Literal["running", "waiting_for_input", "ended"]
    #: None until the command has ended.
    result: Result | None
    #: The TCP ports that the job listens on.
    ports: list[int]

    def render(self) -> str:
        """Return all of it as a text for a model."""
        if self._rendered is None and self.result is not None:
            return self.result.render()  # The server died, and so wrote no text.
        return self._rendered or ""


class Cursor(Record):
    """A place on the screen, counted from 0."""

    row: int
    col: int


class Screen(Record):
    """What a person would see on a job's terminal."""

    text: str
    cursor: Cursor
    #: Whether a full-screen program has switched to the alternate screen.
    alternate: bool


class Process(Record):
    """A live process of a job."""

    pid: int
    command: str
    #: CPU time, in seconds.
    cpu: float
    memory_bytes: int


def to_output(reply: Reply, cursor: int) -> Output:
    fields = unwrap(reply)
    return Output(
        text=decode(reply[1], fields.get("binary", False)),
        cursor=fields.get("cursor", cursor),
        gap=fields.get("gap", 0),
        done=fields["done"],
    )


def to_match(reply: Reply) -> Match:
    fields = unwrap(reply)
    return Match(
        text=fields["match"], groups=tuple(fields.get("groups") or ()), cursor=fields["cursor"]
    )


def to_screen(reply: Reply) -> Screen:
    fields = unwrap(reply)
    return Screen(**{**fields, "cursor": Cursor(**fields["cursor"])})


def to_processes(reply: Reply) -> list[Process]:
    return [
        Process(
            pid=p["pid"],
            command=p["command"],
            cpu=p["cpu_ms"] / 1000,
            memory_bytes=p["memory_bytes"],
        )
        for p in unwrap(reply)["processes"] or ()
    ]
