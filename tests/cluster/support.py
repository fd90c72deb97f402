"""Generated ranks. Rank `n` has `n + 1` ns more in each kernel, so no two are alike."""

import json

from tests.apitrace import inputs

BEGIN_NS = 1_000_000


def write_rank(folder, number, launches=3, shift_ns=0, marker="step"):
    db, begin = inputs.Rocpd(pid=100 + number, host=f"node{number // 8}"), BEGIN_NS + shift_ns
    message = {"message": marker}
    db.region("MARKER_CORE_API", "roctxMarkA", begin + number, begin + 900, extdata=message)
    for at in range(launches):
        start = begin + 10_000 * at
        db.region("HIP_RUNTIME_API", "hipLaunchKernel", start, start + 1000, at + 1)
        db.kernel(f"kernel{at}(int)", start + 2000, start + 6001 + number, at + 1)
    return db.write(folder / f"{100 + number}_results.db")


def write_job(folder, ranks):
    for number in range(ranks):
        write_rank(folder / f"rank{number}", number)
    return folder


def read_json(path):
    return json.loads(path.read_text())
