"""Runs two commands under whatever limits it has, and prints how each went."""

import pinfold

for _ in range(2):
    try:
        print("result:", pinfold.run(["true"], timeout=20).outcome)
    except (pinfold.PinfoldError, OSError) as error:
        print("error:", repr(str(error)))
