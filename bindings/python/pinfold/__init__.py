"""Run a command and take back everything that it starts.

>>> import pinfold
>>> pinfold.run("echo hi", timeout=5).stdout
'hi\\n'

`pinfold.aio` has the same for asyncio.
"""

from ._errors import (
    ClosedError,
    DeniedError,
    KeeperError,
    OutputDroppedError,
    OutputEndedError,
    PinfoldError,
    PluginError,
    UnsupportedError,
)
from ._result import Capabilities, CommandError, ExtraOutput, Leftover, Result, Spill, Tool, Usage
from ._runner import Runner, Shell, capabilities, run, start

# Importing `typing`, `asyncio` or `threading` takes longer than running a
# command. So the modules on the way to `run` define this name themselves,
# which type checkers accept, and the rest are loaded when first used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import aio, compat
    from ._feed import Chunk
    from ._job import Job
    from ._options import Options, Sandbox, StartOptions
    from ._plugin import AuditEvent, Plugin, load_plugin
    from ._views import Cursor, Match, Output, Process, Progress, Screen
else:
    _LAZY = {
        **dict.fromkeys(("Cursor", "Match", "Output", "Process", "Progress", "Screen"), "_views"),
        **dict.fromkeys(("Options", "Sandbox", "StartOptions"), "_options"),
        **dict.fromkeys(("AuditEvent", "Plugin", "load_plugin"), "_plugin"),
        "Chunk": "_feed",
        "Job": "_job",
        "aio": "aio",
        "compat": "compat",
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
    "Cursor",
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
    "Process",
    "Progress",
    "Result",
    "Runner",
    "Sandbox",
    "Screen",
    "Shell",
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
