"""WebAssembly plugins, with calls that block."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ._blocking import refuse_coroutine_function, request
from ._errors import PinfoldError
from ._interrupts import Finalizer
from ._result import Record, Tool
from ._scope import DEFAULT_SCOPE
from ._wire import dump_given, dump_json, dump_os_text, error_kind, unwrap

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._options import OsText, Policy
    from ._transport import Session
    from ._wire import Reply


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


class PluginHandle(Finalizer):
    """A plugin in its session, apart from whether its calls block or are awaited."""

    def __init__(self, session: Session, reply: Reply) -> None:
        self.tools = [Tool(**tool) for tool in unwrap(reply).get("tools") or ()]
        self.session = session
        self.member = f',"plugin":{reply[0]["id"]}'
        # Nobody could reach the jobs of a plugin that has been dropped.
        self.__del__ = session.post_later("plugin.close", self.member)

    def call_request(
        self, tool: str, arguments: Mapping[str, Any] | None, cwd: OsText | None
    ) -> tuple[str, bytes]:
        if not isinstance(arguments, Mapping | None):
            raise TypeError(f"arguments must be a mapping, not {type(arguments).__name__}")
        members, body = dump_given(tool=tool), dump_json(arguments or {}).encode()
        if self.session.is_reachable() and not self.session.takes_work():
            raise PinfoldError("this thread's rights have changed: load the plugin again")
        if cwd is not None:
            members += f',"cwd":{dump_os_text(cwd, "cwd")}'
        return DEFAULT_SCOPE.address(self.session, self.member + members, body)


def load_members(path: OsText, policy: Policy | None, on_audit: object) -> str:
    members = f',"path":{dump_os_text(path, "path")}'
    if isinstance(policy, Mapping):
        members += f',"policy":{dump_json(policy)}'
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
    if error_kind(reply) == "closed":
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

    def call(
        self, tool: str, arguments: Mapping[str, Any] | None = None, *, cwd: OsText | None = None
    ) -> Any:
        """Call a tool, and return its JSON result. Ctrl-C ends its jobs and then propagates."""
        members, body = self._handle.call_request(tool, arguments, cwd)
        try:
            return to_answer(request(self._handle.session, "plugin.call", members, body))
        finally:
            self._audit()

    def close(self) -> None:
        """End the plugin, and return when its jobs are gone."""
        handle = self._handle
        try:
            self._audit()
        finally:
            if handle.session.is_reachable():
                request(handle.session, "plugin.close", handle.member)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _audit(self) -> None:
        handle = self._handle
        if self._on_audit is not None and handle.session.is_reachable():
            reply = request(handle.session, "plugin.audit", handle.member)
            for event in to_events(reply):
                self._on_audit(event)


def load_plugin(
    path: OsText,
    policy: Policy | None = None,
    *,
    on_audit: Callable[[AuditEvent], object] | None = None,
) -> Plugin:
    """Load a plugin, with what `policy` grants it: a file, a mapping of the same keys, or nothing.

    `path` is a file, or the name of a plugin that ships with pinfold, such as "git".
    After the load and after each call, `on_audit` gets each request that the plugin made.
    """
    refuse_coroutine_function(on_audit)
    members = load_members(path, policy, on_audit)

    def use(session: Session, reply: Reply) -> Plugin:
        plugin = Plugin(PluginHandle(session, reply), on_audit)
        plugin._audit()
        return plugin

    return DEFAULT_SCOPE.request("plugin.load", members, b"", use)
