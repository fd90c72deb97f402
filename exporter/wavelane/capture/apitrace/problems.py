"""What can be wrong with an API trace."""

from wavelane.diagnostics import Problem

UNREADABLE_FILE = Problem(
    "unreadable_file",
    "This file cannot be read to its end, so some or all of its records are left out.",
)
NO_RECORDS = Problem(
    "no_records", "This file holds no records. Its process may have died before it wrote them."
)
AGENTS_ONLY = Problem(
    "agents_only",
    "This file lists the devices of a process of which no records were found.",
    loses_data=False,
)
OTHER_RESULTS = Problem(
    "other_results",
    "This file has a name that profilers use, but holds no trace, and is passed over.",
    loses_data=False,
)
UNKNOWN_RECORDS = Problem(
    "unknown_records",
    "This file has records of a kind that wavelane does not know, which are left out. Upgrade "
    "wavelane.",
)
NEWER_SCHEMA = Problem(
    "newer_schema",
    "This database has a newer rocpd schema than wavelane knows. Fields that are new or have "
    "moved are not read. Upgrade wavelane.",
)
OTHER_PASS = Problem(
    "other_pass",
    "This file has calls or markers of another pass of a rocprof-compute workload than the one "
    "that is drawn. To see them, convert the file alone.",
    loses_data=False,
)
UNMATCHED_DISPATCH = Problem(
    "unmatched_dispatch",
    "This pass of a rocprof-compute workload has dispatches that the drawn pass lacks, which "
    "are left out. To see them, convert the file alone.",
)
MALFORMED_ROW = Problem(
    "malformed_row",
    "This file has rows that are not whole records, which are left out. It may have been cut "
    "short.",
)
OPEN_LAST_ROW = Problem(
    "open_last_row",
    "This file has no line end after its last row. If it was cut short, the last value of that row "
    "may lack digits.",
    loses_data=False,
)
REPEATED_RUN = Problem(
    "repeated_run",
    "This file holds the same records as another input. Keep only one among the inputs if it is a "
    "copy, or was merged or converted from the other.",
    loses_data=False,
)
BAD_TIMES = Problem(
    "bad_times",
    "This file has records that lack a time or end before they start, which are left out.",
)
UNTIMED_DISPATCH = Problem(
    "untimed_dispatch",
    "This file has dispatches with no times, which cannot be drawn. `wavelane export --table "
    "kernels` lists them.",
    loses_data=False,
)
POP_WITHOUT_PUSH = Problem(
    "pop_without_push", "This file ends ranges that it never began. Those ends are left out."
)
UNFINISHED_RANGE = Problem(
    "unfinished_range",
    "This file has ranges that never ended. They are closed where the trace ends and marked "
    "`unfinished`.",
    loses_data=False,
)
TORN_RECORDING = Problem(
    "torn_recording",
    "This file has a flush that was cut short or damaged, whose regions are left out.",
)
TOO_MANY_LANES = Problem(
    "too_many_lanes",
    "This file has more records running at once on one row than can be drawn. The rest are left "
    "out.",
)
BACKWARD_LINK = Problem(
    "backward_link",
    "This file has GPU records that start before the call that launched them. They keep their "
    "times. Perfetto draws no arrow back in time, so theirs lead to the call.",
    loses_data=False,
)
NO_BACKTRACE = Problem(
    "no_backtrace",
    "This file holds no call stack for some operations that were to be annotated with one. "
    "Stacks have to be collected while profiling.",
    loses_data=False,
)
UNKNOWN_COUNTER = Problem(
    "unknown_counter",
    "This file holds no values of a counter that was asked for.",
    loses_data=False,
)
SPOILED_RECORD = Problem(
    "spoiled_record",
    "This file has records that are not valid JSON, which are left out. All others are read.",
)
ONLY_A_CAPTURE = Problem(
    "only_a_capture",
    "This trace captures graphs, and only gives their operators to the replays in the other "
    "inputs. To see its own records, give it alone.",
    loses_data=False,
)
UNCAPTURED_GRAPH = Problem(
    "uncaptured_graph",
    "This file replays graphs whose kernels are those of no capture among the inputs, so their "
    "operators stay unknown. Add the trace in which they were captured.",
    loses_data=False,
)
OTHER_CATEGORY = Problem(
    "other_category",
    "This file has records of categories that wavelane does not know, which are left out.",
)
