"""Link each record to what encloses it, and each kernel or copy to the call that launched it.

A kernel, copy or fill gains these columns. A column that no record of a batch has is left out.

    launched_by, call_category      the name and category of its call
    call_start, call_end, call_tid
    parent                          the innermost operator or range around that call
    range                           the innermost marker or recorded region around it
    operator, gemm                  the innermost operator, and the innermost of `domains.GEMMS`
    operator_id, gemm_id            the same for all work of one execution of that operator
    operator_dims, operator_types   the shapes and types of its inputs; `gemm_...` likewise
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from wavelane.capture.apitrace import columns, domains
from wavelane.capture.apitrace.lookup import ByCorrelation
from wavelane.capture.apitrace.spool import Spool
from wavelane.model import Flags, Ints, ints

_CALL_COLUMNS = {
    "corr_id": "corr_id",
    "name": "launched_by",
    "category": "call_category",
    "start": "call_start",
    "end": "call_end",
    "tid": "call_tid",
}
_OF_OPERATOR = {"name": "", "id": "_id", "input_dims": "_dims", "input_types": "_types"}
OPERATOR_COLUMNS = tuple(it + end for it in ("operator", "gemm") for end in _OF_OPERATOR.values())
HOST_COLUMNS = (*_CALL_COLUMNS, "domain", "input_dims", "input_types")
"""All that linking reads of a call, operator or range."""


def _parents(order: Ints, tid: Ints, start: Ints, end: Ints, encloses: Flags) -> Ints:
    """Each record's parent, or -1. `order` goes by thread and then by start.

    The parent is the nearest enclosing record before it that is still open. The search goes back
    in strides that halve, and takes each stride whose records have all ended.
    """
    is_candidate, since = encloses[order], start[order]
    candidates = np.append(-1, order[is_candidate])
    at = is_candidate.cumsum() - is_candidate
    # For each stride, the latest end of so many candidates up to each. The first never ends.
    latest = {1: np.append(np.iinfo(np.int64).max, end[candidates[1:]])}
    while (stride := max(latest)) * 2 < len(candidates):
        latest[stride * 2] = np.maximum(latest[stride], np.roll(latest[stride], stride))
    for stride, ends in reversed(latest.items()):
        at -= (ends.take(at) <= since) * stride
    parent = np.empty(len(order), np.int64)
    parent[order] = candidates[at]
    return np.where(tid[parent] == tid, parent, -1)


def nested(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Batches of host records in time order, with an `id` and the columns from `parent` down.

    A record is inside those of its thread that are open at its start. The innermost of them has
    the latest start, and then the earliest end. A range is its own `range`, but not its `parent`.
    """
    still_open, count = list[pa.Table](), 0
    for batch in batches:
        numbered = columns.put(batch, id=np.arange(count, count + len(batch)))
        table, count = columns.joined([*still_open, numbered]), count + len(batch)
        is_range = columns.among(table["category"], [domains.MARKER])
        is_range |= columns.among(table["domain"], [domains.RECORDED])
        is_operator = columns.among(table["category"], [domains.OPERATOR])
        if not (encloses := is_range | is_operator).any():
            yield numbered
            continue
        tid, start, end = columns.numbers_of(table, "tid", "start", "end")
        order = ints(np.lexsort((-end, ~encloses, start, tid)))
        is_gemm = is_operator & columns.among(table["name"], domains.GEMMS)
        found = {}
        kinds = {"parent": encloses, "range": is_range, "operator": is_operator, "gemm": is_gemm}
        for kind, chosen in kinds.items():
            if not chosen.any():
                continue
            parent = _parents(order, tid, start, end, chosen)
            if kind == "range":
                parent[is_range] = np.flatnonzero(is_range)
            rows = pa.array(parent, mask=parent < 0)[-len(batch) :]
            wanted = _OF_OPERATOR if kind in ("operator", "gemm") else {"name": ""}
            for name in wanted.keys() & table.column_names:
                found[kind + wanted[name]] = columns.whole(table[name]).take(rows)
        still_open = [table.filter(encloses & (end > start.max()))]
        yield columns.put(numbered, **dict(sorted(found.items())))


class Links:
    """The calls of a run, each with what encloses it."""

    def __init__(self, spool: Spool, host_batches: Iterable[pa.Table]) -> None:
        self._calls = ByCorrelation(spool)
        for table in nested(host_batches):
            start, end = columns.numbers_of(table, "start", "end")
            table = columns.without(table, "id", *set(HOST_COLUMNS) - set(_CALL_COLUMNS))
            table = table.rename_columns([_CALL_COLUMNS.get(it, it) for it in table.column_names])
            self._calls.add(table.take(np.lexsort((-end, start))))

    def launched_by(self, table: pa.Table) -> pa.Table:
        """The columns that each row gains. Of calls with one id, the first is the launch."""
        is_work = columns.among(table["category"], domains.LAUNCHED)
        return self._calls.find(columns.where(is_work, columns.get(table, "corr_id")))
