"""WebAssembly plugins, with calls to await."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from .._plugin import AuditEvent, PluginHandle, load_members, to_answer, to_events
from .._scope import DEFAULT_SCOPE
from ._opening import Opening
from ._request import request, request_in

if TYPE_CHECKING:
    from typing_extensions import Self

    from .._options import OsText, Policy


class Plugin:
    """As `pinfold.Plugin`. Any loop may use it, and `on_audit` may be a coroutine function."""

    def __init__(self, handle: PluginHandle, on_audit: Callable[[AuditEvent], object] | None):
        self._handle = handle
        self._on_audit = on_audit
        self.tools = handle.tools

    async def call(
        self, tool: str, arguments: Mapping[str, Any] | None = None, *, cwd: OsText | None = None
    ) -> Any:
        """Call a tool, and return its JSON result. A cancel ends its jobs and then propagates."""
        members, body = self._handle.call_request(tool, arguments, cwd)
        try:
            reply = await request(self._handle.session, "plugin.call", members, body)
        except GeneratorExit:
            raise  # The task is being destroyed, and can't wait.
        except BaseException:
            await self._audit()
            raise
        await self._audit()
        return to_answer(reply)

    async def close(self) -> None:
        """End the plugin, and return when its jobs are gone."""
        handle = self._handle
        try:
            await self._audit()
        finally:
            if handle.session.is_reachable():
                await request(handle.session, "plugin.close", handle.member)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _audit(self) -> None:
        handle = self._handle
        if self._on_audit is not None and handle.session.is_reachable():
            for event in to_events(await request(handle.session, "plugin.audit", handle.member)):
                returned = self._on_audit(event)
                if hasattr(returned, "__await__"):
                    await returned


def load_plugin(
    path: OsText,
    policy: Policy | None = None,
    *,
    on_audit: Callable[[AuditEvent], object] | None = None,
) -> Opening[Plugin]:
    """As `pinfold.load_plugin`. Await it, or enter it with `async with`."""

    async def load() -> Plugin:
        members = load_members(path, policy, on_audit)
        handle = PluginHandle(*await request_in(DEFAULT_SCOPE, "plugin.load", members))
        plugin = Plugin(handle, on_audit)
        try:
            await plugin._audit()
        except BaseException:
            await plugin.close()
            raise
        return plugin

    return Opening(load())
