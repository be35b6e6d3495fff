"""WebAssembly plugins, with calls that block."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable, Mapping
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from . import _blocking
from ._errors import PinfoldError
from ._result import Record
from ._runner import DEFAULT_SCOPE
from ._wire import dump, dump_os_text, unwrap

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._options import OsText, Policy
    from ._session import Session
    from ._wire import Reply


class Tool(Record):
    """A tool, as its plugin describes it."""

    name: str
    description: str
    #: The JSON Schema of its arguments.
    input_schema: dict[str, Any]


class AuditEvent(Record):
    """A request that a plugin made, and the policy's verdict."""

    tool: str
    op: str
    request: Any
    allowed: bool
    reason: str | None
    truncated: bool
    body: str
    body_size: int


class PluginHandle:
    """A plugin in its session, apart from whether its calls block or are awaited."""

    def __init__(self, session: Session, reply: Reply) -> None:
        self.tools = [Tool(**tool) for tool in unwrap(reply).get("tools") or ()]
        self.session = session
        self.id: int = reply[0]["id"]
        self.member = f',"plugin":{self.id}'

    def is_reachable(self) -> bool:
        return self.session.is_ours() and not self.session.ended

    def call_request(self, tool: str, arguments: Mapping[str, Any] | None) -> tuple[str, bytes]:
        if not isinstance(arguments, Mapping | None):
            raise TypeError(f"arguments must be a mapping, not {type(arguments).__name__}")
        if self.is_reachable() and not self.session.takes_work():
            raise PinfoldError("this thread has entered a sandbox: load the plugin again")
        members = f'{self.member},"tool":{dump(tool, "tool")}'
        return DEFAULT_SCOPE.address(self.session, members, _to_json(arguments or {}).encode())

    def __del__(self) -> None:
        # Nobody could reach the jobs of a plugin that has been dropped.
        if hasattr(self, "member"):
            self.session.post(b'{"op":"plugin.close","plugin":%d}' % self.id)
            self.session.let_go(self.id)


def _to_json(value: Mapping[str, Any]) -> str:
    def convert(part: Any) -> Any:
        if isinstance(part, Mapping):
            return dict(part)
        if isinstance(part, PathLike):
            return fspath(part)
        raise TypeError(f"a value of type {type(part).__name__} can't be written as JSON")

    return json.dumps(value, default=convert, ensure_ascii=False, allow_nan=False)


def load_members(path: OsText, policy: Policy | None, on_audit: object) -> str:
    members = f',"path":{dump_os_text(path, "path")}'
    if isinstance(policy, Mapping):
        members += f',"policy":{_to_json(policy)}'
    elif policy is not None:
        members += f',"policy_path":{dump_os_text(policy, "policy")}'
    if on_audit is None:
        return members
    if not callable(on_audit):
        raise TypeError(f"on_audit must be callable, not {type(on_audit).__name__}")
    return members + ',"audit":true'


def to_answer(reply: Reply) -> Any:
    unwrap(reply)
    return json.loads(bytes(reply[1]))


def to_events(reply: Reply) -> list[AuditEvent]:
    if reply[0].get("error", {}).get("kind") == "closed":
        return []  # Whoever closed the plugin took its events.
    fields = unwrap(reply)
    if fields.get("dropped"):
        message = f"{fields['dropped']} of a plugin's audit events were dropped"
        warnings.warn(message, RuntimeWarning, stacklevel=4)
    unsaid = {"reason": None, "truncated": False, "body": "", "body_size": 0}
    return [AuditEvent(**{**unsaid, **e}) for e in fields.get("events") or ()]


class Plugin:
    """A loaded plugin. Any thread may use it. Leaving its `with` block closes it."""

    def __init__(self, handle: PluginHandle, on_audit: Callable[[AuditEvent], object] | None):
        self._handle = handle
        self._on_audit = on_audit
        self.tools = handle.tools

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Any:
        """Call a tool, and return its JSON result. Ctrl-C ends its jobs and then propagates."""
        request = self._handle.call_request(tool, arguments)
        try:
            return to_answer(_blocking.request(self._handle.session, "plugin.call", *request))
        finally:
            self._audit()

    def close(self) -> None:
        """End the plugin, and return when its jobs are gone."""
        handle = self._handle
        try:
            self._audit()
        finally:
            if handle.is_reachable():
                _blocking.request(handle.session, "plugin.close", handle.member)
                handle.session.let_go(handle.id)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _audit(self) -> None:
        handle = self._handle
        if self._on_audit is not None and handle.is_reachable():
            reply = _blocking.request(handle.session, "plugin.audit", handle.member)
            for event in to_events(reply):
                self._on_audit(event)


def load_plugin(
    path: OsText,
    policy: Policy | None = None,
    *,
    on_audit: Callable[[AuditEvent], object] | None = None,
) -> Plugin:
    """Load a plugin, with what `policy` grants it: a file, a mapping of the same keys, or nothing.

    After the load and after each call, `on_audit` gets each request that the plugin made.
    """
    _blocking.refuse_coroutine_function(on_audit)
    members = load_members(path, policy, on_audit)
    plugin = Plugin(PluginHandle(*DEFAULT_SCOPE.request("plugin.load", members)), on_audit)
    try:
        plugin._audit()
    except BaseException:
        plugin.close()
        raise
    return plugin
