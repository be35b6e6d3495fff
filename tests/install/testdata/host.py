"""Runs request.json, writes result.json, and stays until that is taken away."""

import json
import os
import time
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
deadline = time.monotonic() + 45
while os.path.exists("result.json") and time.monotonic() < deadline:
    time.sleep(0.05)
