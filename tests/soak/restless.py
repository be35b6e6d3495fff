"""A host that forks at random moments, and that an interrupt hits during its calls.

It takes one JSON line for each job, and answers with one.
"""

import json
import os
import random
import signal
import sys
import threading
import time

import pinfold

calling = False


def interrupt(*_):
    if calling:
        raise KeyboardInterrupt


def fork_now_and_then():
    chance = random.Random(1)
    while True:
        time.sleep(chance.uniform(0, 0.2))
        child = os.fork()
        if child == 0:
            # Long enough that a job which had to wait for this copy of the host would be late.
            time.sleep(4)
            os._exit(0)
        threading.Thread(target=os.waitpid, args=(child, 0), daemon=True).start()


def run(spec, interrupt_ms):
    global calling
    options = {k.removesuffix("_ms"): v / 1000 if k.endswith("_ms") else v for k, v in spec.items()}
    try:
        calling = True
        signal.setitimer(signal.ITIMER_REAL, interrupt_ms / 1000)
        result = pinfold.run(options.pop("argv"), **options)
        calling = False
    except KeyboardInterrupt:
        calling = False
        return None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return {name: getattr(result, name) for name in FIELDS}


FIELDS = ("outcome", "cleanup", "exit_code", "stdout", "truncated")
signal.signal(signal.SIGALRM, interrupt)
pinfold.capabilities()
threading.Thread(target=fork_now_and_then, daemon=True).start()
for line in sys.stdin:
    print(json.dumps(run(**json.loads(line))), flush=True)
