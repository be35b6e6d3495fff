"""Run a command and take back everything that it starts.

>>> import pinfold
>>> pinfold.run("echo hi", timeout=5).stdout
'hi\\n'

`pinfold.aio` has the same for asyncio.
"""

from ._errors import (
    ClosedError,
    CommandError,
    DeniedError,
    KeeperError,
    OutputDroppedError,
    OutputEndedError,
    PinfoldError,
    PluginError,
    UnsupportedError,
)
from ._result import Capabilities, ExtraOutput, Leftover, Result, Spill, Usage
from ._runner import Runner, capabilities, run, start

# Importing `typing`, `asyncio` or `threading` takes longer than running a
# command. So the modules on the way to `run` define this name themselves,
# which type checkers accept, and the rest are loaded when first used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import aio, compat
    from ._feed import Chunk
    from ._handle import Match, Output
    from ._job import Job
    from ._options import Options, StartOptions
    from ._plugin import AuditEvent, Plugin, Tool, load_plugin
else:
    _LAZY = {
        "AuditEvent": "_plugin",
        "Chunk": "_feed",
        "Job": "_job",
        "Match": "_handle",
        "Options": "_options",
        "Output": "_handle",
        "Plugin": "_plugin",
        "StartOptions": "_options",
        "Tool": "_plugin",
        "aio": "aio",
        "compat": "compat",
        "load_plugin": "_plugin",
    }

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module 'pinfold' has no attribute {name!r}")
        from importlib import import_module

        module = import_module(f".{_LAZY[name]}", __name__)
        return module if _LAZY[name] == name else getattr(module, name)

    def __dir__():
        return sorted({*globals(), *_LAZY})


__all__ = [
    "AuditEvent",
    "Capabilities",
    "Chunk",
    "ClosedError",
    "CommandError",
    "DeniedError",
    "ExtraOutput",
    "Job",
    "KeeperError",
    "Leftover",
    "Match",
    "Options",
    "Output",
    "OutputDroppedError",
    "OutputEndedError",
    "PinfoldError",
    "Plugin",
    "PluginError",
    "Result",
    "Runner",
    "Spill",
    "StartOptions",
    "Tool",
    "UnsupportedError",
    "Usage",
    "aio",
    "capabilities",
    "compat",
    "load_plugin",
    "run",
    "start",
]
