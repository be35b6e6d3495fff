"""pinfold for asyncio. Results and errors are those of `pinfold` itself."""

from .._result import Result
from ._job import Job
from ._runner import Runner, capabilities, run, start

__all__ = ["Job", "Result", "Runner", "capabilities", "run", "start"]
