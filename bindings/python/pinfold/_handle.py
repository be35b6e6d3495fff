"""What a Job is, apart from whether its calls block or are awaited."""

from __future__ import annotations

from time import monotonic

from ._feed import Feed
from ._result import Record, Result, decode
from ._wire import dump, dump_duration, dump_text, frame, to_seconds, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from re import Pattern
    from typing import Any

    from ._scope import Launch
    from ._session import Session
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


class Handle:
    """A job in its session, which is freed when nothing refers to it."""

    def __init__(self, session: Session, reply: Reply, launch: Launch) -> None:
        self.pid: int | None = unwrap(reply)["pid"]
        self.session = session
        self.result: Result | None = None
        self._id = job = reply[0]["id"]
        self.member = f',"job":{job}'
        self._extra_pipes = launch.extra_pipes or {}
        self.live = (
            Feed(session, job, launch.live, launch.by_line, has_reader=True)
            if launch.live
            else None
        )

    def __del__(self) -> None:
        if hasattr(self, "_id"):
            self.session.post(b'{"op":"job.drop","job":%d}' % self._id)
            if self.is_gone():
                self.session.let_go(self._id)

    def is_gone(self) -> bool:
        """Say whether the job is known to have ended, and to have kept nothing."""
        return self.result is not None and self.result.cleanup != "kept"

    def stop_soon(self) -> None:
        self.session.post(frame(None, "job.stop", self.member))

    def abandon(self) -> None:
        """Do for a dropped Job what `job.drop` would, while its callbacks still need the handle."""
        for fd in (0, *(fd for fd, use in self._extra_pipes.items() if use == "input")):
            self.session.post(b'{"op":"job.close_input","job":%d,"fd":%d}' % (self._id, int(fd)))
        if self.live is not None:
            self.live.discard()

    def callback_feed(self, launch: Launch, *, has_reader: bool = True) -> Feed:
        return Feed(self.session, self._id, list(launch.callbacks), launch.by_line, has_reader)

    def live_feed(self) -> Feed:
        if self.live is None:
            raise ValueError("this job has no live output: start it with live=True")
        return self.live

    def timeout_members(self, timeout: object) -> str:
        return f'{self.member},"timeout_ms":{dump_duration(timeout, "timeout")}'

    def stop_members(self, signal: object, grace: object) -> str:
        members = self.member if signal is None else self.signal_members(signal)
        return members if grace is None else f'{members},"grace_ms":{dump_duration(grace, "grace")}'

    def signal_members(self, signal: object) -> str:
        return f'{self.member},"signal":{dump(signal, "signal")}'

    def fd_members(self, fd: object) -> str:
        return f'{self.member},"fd":{dump(fd, "fd")}'

    def cursor_members(self, cursor: object) -> str:
        return f'{self.member},"cursor":{dump(cursor, "cursor")}'

    def wait_for_members(self, wanted: Any, timeout: object, cursor: object) -> str:
        if hasattr(wanted, "pattern"):
            sought = f'"pattern":{dump(_to_re2(wanted), "pattern")}'
        else:
            sought = f'"text":{dump_text(wanted, "text")}'
        return f'{self.timeout_members(timeout)},"cursor":{dump(cursor, "cursor")},{sought}'

    def take_result(self, reply: Reply) -> Result:
        # A server that has died can only say "lost", without the pid.
        fields = unwrap(reply)
        if fields["outcome"] == "lost" and self.result is not None and self.session.ended:
            return self.result
        fields["pid"] = self.pid
        self.result = Result(reply)
        return self.result


def deadline_after(timeout: object) -> float | None:
    """Say when a wait must give up on the callbacks, which only this side knows of."""
    return None if timeout is None else monotonic() + to_seconds(timeout, "timeout")


def callbacks_timed_out() -> TimeoutError:
    return TimeoutError("timed out waiting for the job's callbacks")


def _to_re2(pattern: Pattern[Any]) -> str:
    import re

    if pattern.flags & re.VERBOSE:
        raise ValueError("pattern can't be verbose: it is matched by RE2, which has no such mode")
    letters = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s"}
    flags = "".join(letter for flag, letter in letters.items() if pattern.flags & flag)
    # What isn't UTF-8 is refused as it is written.
    source = pattern.pattern
    text = source.decode(errors="surrogateescape") if isinstance(source, bytes) else source
    return (f"(?{flags})" if flags else "") + text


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
