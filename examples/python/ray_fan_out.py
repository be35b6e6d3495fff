"""Fan commands out on Ray. When Ray kills a worker, the worker's commands end with it.

Every node needs pinfold and Ray. Run it as `python ray_fan_out.py [COMMAND...]`.
"""

import sys

import ray

import pinfold


def run_command(command: str) -> pinfold.Result:
    return pinfold.run(command, timeout=60)


class Workspace:
    """An agent's shell, in which background processes last from one command to the next."""

    def __init__(self, directory: str) -> None:
        self._runner = pinfold.Runner(cwd=directory, timeout=60, on_leftovers="keep")

    def run(self, command: str) -> pinfold.Result:
        return self._runner.run(command)


# Ray would otherwise run a command again when its worker dies.
run_remotely = ray.remote(max_retries=0)(run_command)
RemoteWorkspace = ray.remote(Workspace)


def main(commands: list[str]) -> None:
    results = ray.get([run_remotely.remote(command) for command in commands])
    for command, result in zip(commands, results, strict=True):
        print(f"{command}: {result.outcome}, {result.stdout.strip()}")


if __name__ == "__main__":
    main(sys.argv[1:] or [f"echo $(({n} * {n}))" for n in range(8)])
