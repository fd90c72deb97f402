"""What the fuzz tests share. Each input follows from its seed alone.

WAVELANE_FUZZ_RUNS is the number of inputs per test, and WAVELANE_FUZZ_FIRST the first seed.
"""

import faulthandler
import os
import sys

_HANG_SECONDS = 600


def fuzz(exercise, runs):
    """Call `exercise` with each seed. Return the share of calls whose result is true."""
    first = int(os.environ.get("WAVELANE_FUZZ_FIRST", "0"))
    runs, hits = int(os.environ.get("WAVELANE_FUZZ_RUNS", runs)), 0
    try:
        for seed in range(first, first + runs):
            if (seed - first) % 100 == 0:  # No signal stops a kernel.
                faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True, file=sys.__stderr__)
            hits += bool(exercise(seed))
    except BaseException as error:
        error.add_note(f"Repeat it with WAVELANE_FUZZ_FIRST={seed} WAVELANE_FUZZ_RUNS=1")
        raise
    finally:
        faulthandler.cancel_dump_traceback_later()
    return hits / runs
