"""Runs request.json, writes result.json, and stays until its stdin ends."""

import json
import os
import sys
from pathlib import Path

import pinfold

request = json.loads(Path("request.json").read_text())
result = pinfold.run(request["argv"], env=request["env"], timeout=request["seconds"], grace=0.1)
report = {
    "outcome": result.outcome,
    "cleanup": result.cleanup,
    "stdout": result.stdout,
    "transport": pinfold.capabilities().transport,
}
Path("partial.json").write_text(json.dumps(report))
os.rename("partial.json", "result.json")
sys.stdin.read()
