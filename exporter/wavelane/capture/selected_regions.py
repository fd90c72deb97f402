"""The regions of a run of rocprofv3 with `--selected-regions`.

From ROCm 7.13 on, that option traces from each `roctxProfilerResume` to its pause. The number in
a buffer's name then counts those regions, and is no dispatch id.
"""

from wavelane.capture.apitrace import columns, domains
from wavelane.capture.apitrace.run import TracedRun

_RESUME, _PAUSE = "roctxProfilerResume", "roctxProfilerPause"


def resume_times(run: TracedRun) -> list[int]:
    """When each region began."""
    calls = sorted(
        (row["start"], row["name"])
        for table in run.batches([domains.MARKER], ["name"])
        for row in table.filter(columns.among(table["name"], [_RESUME, _PAUSE])).to_pylist()
    )
    names = [name for _, name in calls]
    if calls and calls[0][1] == _PAUSE and not run.process.selected_regions:
        return []  # In an ordinary run, a program pauses to leave out its start-up.
    # Resumes nest with --selected-regions-ref-count, for which each has its pause.
    nests = names.count(_RESUME) == names.count(_PAUSE)
    starts, depth = [], 0
    for time, name in calls:
        if name == _PAUSE:
            depth = max(depth - 1, 0) if nests else 0
            continue
        if depth == 0:
            starts.append(time)
        depth += 1
    return starts
