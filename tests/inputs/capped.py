"""Load each named input with little memory, disk and time, and print what is said of it."""

import json
import re
import resource
import sys
import time
from pathlib import Path

import wavelane
from tests.corpus import FIXTURES

SPARE_BYTES, CPU_SECONDS = 256 << 20, 120


def said(path):
    try:
        with wavelane.load(path) as capture:
            return json.dumps(capture.info())
    except wavelane.WavelaneError as error:
        return str(error)


if __name__ == "__main__":
    said(FIXTURES / "gfx11")  # The cap is on top of what a small, sound capture takes.
    size_bytes = 1024 * int(re.search(r"VmPeak:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    resource.setrlimit(resource.RLIMIT_AS, (size_bytes + SPARE_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (SPARE_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + CPU_SECONDS,) * 2)
    for path in sys.argv[1:]:
        print(json.dumps(said(path)), flush=True)
