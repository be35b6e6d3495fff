"""pinfold for asyncio. Results and errors are those of `pinfold` itself."""

from .._result import Result
from ._job import Job
from ._plugin import Plugin, load_plugin
from ._runner import Runner, Shell, capabilities, run, start

__all__ = [
    "Job",
    "Plugin",
    "Result",
    "Runner",
    "Shell",
    "capabilities",
    "load_plugin",
    "run",
    "start",
]
