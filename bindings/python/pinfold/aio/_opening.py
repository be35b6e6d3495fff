"""A coroutine whose result can also be entered."""

from __future__ import annotations

from collections.abc import Coroutine, Generator
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

_Resource = TypeVar("_Resource", bound=AbstractAsyncContextManager[Any])


class Opening(Coroutine[Any, Any, _Resource]):
    """Serves `await start()`, `async with start()` and `create_task(start())`."""

    def __init__(self, coroutine: Coroutine[Any, Any, _Resource]) -> None:
        self._coroutine = coroutine

    def __await__(self) -> Generator[Any, Any, _Resource]:
        return self._coroutine.__await__()

    def send(self, value: Any) -> Any:
        return self._coroutine.send(value)

    def throw(self, *exception: Any) -> Any:
        return self._coroutine.throw(*exception)

    def close(self) -> None:
        self._coroutine.close()

    async def __aenter__(self) -> _Resource:
        self._resource = await self._coroutine
        return self._resource

    async def __aexit__(self, *exception: Any) -> None:
        await self._resource.__aexit__(*exception)
