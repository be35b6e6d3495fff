"""The package's imports point one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pinfold


def imported_files(path):
    """Count every import: those inside functions, and those for type checkers."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for target in (base, *(base / alias.name for alias in node.names)):
                found = (target.with_suffix(".py"), target / "__init__.py")
                yield from (file for file in found if file.exists() and file != path)


def test_no_two_files_import_each_other():
    files = Path(pinfold.__file__).parent.rglob("*.py")
    graph = {path: set(imported_files(path)) for path in files}
    assert sum(map(len, graph.values())) > 50
    TopologicalSorter(graph).prepare()  # A CycleError names the files.
