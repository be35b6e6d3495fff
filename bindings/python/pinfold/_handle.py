"""What a Job is, apart from whether its calls block or are awaited."""

from __future__ import annotations

import os
from functools import partial
from time import monotonic
from weakref import ref

from ._feed import Feed
from ._interrupts import Finalizer
from ._result import Result
from ._views import Progress
from ._wire import dump, dump_given, dump_text, error_kind, to_bytes, to_os_text, to_seconds, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from re import Pattern
    from typing import Any

    from ._scope import Scope
    from ._spec import Launch
    from ._transport import Session
    from ._wire import Body, Fields, Reply


class Handle(Finalizer):
    """A job in its session, which is freed when nothing refers to it."""

    def __init__(self, session: Session, reply: Reply, origin: Launch | Fields) -> None:
        """`origin` is the call that started the job, or else its entry in `runner.jobs`."""
        self.session = session
        self.member = f',"job":{reply[0]["id"]}'
        self.result: Result | None = None
        self.launch = None if isinstance(origin, dict) else origin
        self.facts = {**origin, **unwrap(reply)} if isinstance(origin, dict) else unwrap(reply)
        self.live = self.callbacks = None
        self.unread: list[int] = []
        self._progress_cursor, self._misses_progress = 0, False
        if (launch := self.launch) is not None:
            launch.input = b""  # It may be large.
            if launch.live:
                self.live = Feed(session, self.member, launch.live, launch.by_line)
                self.unread = (
                    [1, 2, *launch.pipes("output")] if launch.live is True else launch.live
                )
            if launch.callbacks:
                self.callbacks = Feed(session, self.member, [*launch.callbacks], launch.by_line)
        self.__del__ = session.post_later("job.drop", self.member)

    def is_ours_to_end(self) -> bool:
        """It is not in a fork, nor once Python's exit has ended it."""
        return self.session.is_ours() and not self.session.closed

    def is_gone(self) -> bool:
        """Say whether the job is known to have ended, and to have kept nothing."""
        return self.result is not None and self.result.cleanup != "kept"

    def live_feed(self) -> Feed:
        if self.live is None:
            raise ValueError("this job has no live output: start it with live=True")
        return self.live

    def unread_member(self, *, has_other_reader: bool, in_own_callback: bool) -> str:
        """Name the live streams that nobody will read until the caller's wait is over."""
        unread = [] if has_other_reader else self.unread
        if in_own_callback and self.launch is not None:
            unread = [*unread, *self.launch.callbacks]
        return dump_given(unread=unread) if unread or self.live else ""

    def begin_progress(self, wait: object, max_bytes: object) -> str:
        """Return the members. If the last reply was never taken, they ask for its text again."""
        cursor = self._progress_cursor if self._misses_progress else ...
        self._misses_progress = True
        return dump_given(wait=wait, max_bytes=max_bytes, cursor=cursor)

    def take_result(self, reply: Reply) -> Result:
        return self._take_result(unwrap(reply), reply[1])

    def take_progress(self, reply: Reply) -> Progress:
        fields = unwrap(reply)
        progress = Progress(
            text=fields["text"],
            state=fields["state"],
            result=self._take_result(fields["result"], reply[1]) if fields.get("result") else None,
            ports=fields.get("ports") or [],
        )
        progress._rendered = fields.get("rendered")
        self._progress_cursor, self._misses_progress = fields.get("cursor", 0), False
        return progress

    def _take_result(self, fields: Fields, body: Body) -> Result:
        # A server that has died can only say "lost", without the pid.
        if self.result is None or not (fields["outcome"] == "lost" and self.session.ended):
            self.result = Result({**fields, "pid": self.facts["pid"]}, body)
        return self.result


class BaseJob:
    """What the two kinds of Job can tell without a request."""

    def __init__(self, scope: Scope, handle: Handle) -> None:
        self._handle = handle
        self._check = handle.launch is not None and handle.launch.check
        if handle.launch is not None and handle.callbacks is not None:
            # The callbacks hold the handle, so this does for a dropped Job what `job.drop` would.
            posts = [
                ("job.close_input", f'{handle.member},"fd":{fd}')
                for fd in (0, *handle.launch.pipes("input"))
            ]
            posts += [("job.discard", handle.live.members)] if handle.live else []
            self._on_drop = [Finalizer(handle.session.post_later(*post)) for post in posts]
        key = handle.session, self.id
        # Unlike a WeakValueDictionary's, this callback runs no bytecode.
        scope.jobs[key] = ref(self, partial(scope.jobs.pop, key))
        scope.note_job()

    @property
    def id(self) -> int:
        """A small number that names the job in its Runner."""
        return int(self._handle.facts["id"])

    @property
    def pid(self) -> int | None:
        """The command's own process id, or None if the job was closed or lost as it started."""
        pid: int | None = self._handle.facts["pid"]
        return pid

    @property
    def command(self) -> str | list[str]:
        """The string or the arguments that it was started with."""
        launch, facts = self._handle.launch, self._handle.facts
        if launch is not None:
            given, to_str = launch.command, os.fsdecode
        else:
            given, to_str = facts.get("argv") or facts["command"], to_os_text  # type: ignore[assignment]
        return list(map(to_str, given)) if isinstance(given, (list, tuple)) else to_str(given)

    def __repr__(self) -> str:
        package = type(self).__module__.rpartition(".")[0]
        return f"<{package}.Job id={self.id} pid={self.pid} command={self.command!r:.80}>"


def listed_jobs(reply: Reply) -> list[Fields]:
    return [] if error_kind(reply) == "closed" else list(unwrap(reply)["jobs"])


def known_job(scope: Scope, session: Session, listed: Fields) -> Any:
    """Return the Job object that exists for an entry of `runner.jobs`, or None."""
    known = scope.jobs.get((session, listed["id"]))
    return known and known()


def stop_members(signal: object, grace: object) -> str:
    return dump_given(
        signal=... if signal is None else signal, grace=... if grace is None else grace
    )


def write_request(data: object, fd: object) -> tuple[str, bytes]:
    text = ',"text":true' if isinstance(data, str) else ""
    return f',"fd":{dump(fd, "fd")}{text}', to_bytes(data, "data")


def wait_for_members(wanted: Any, timeout: object, cursor: object) -> str:
    members = dump_given(timeout=timeout, cursor=cursor)
    if hasattr(wanted, "pattern"):
        return members + dump_given(pattern=_to_re2(wanted))
    return f'{members},"text":{dump_text(wanted, "text")}'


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
