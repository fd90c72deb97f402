"""The kernel dispatches of a run, under which thread traces are placed."""

from dataclasses import dataclass

import pyarrow as pa

from wavelane.capture.apitrace import columns, domains
from wavelane.capture.apitrace.columns import TEXT
from wavelane.capture.apitrace.run import TracedRun
from wavelane.model import Coded, Ints


@dataclass(frozen=True)
class Dispatches:
    """The kernel dispatches of a run that have times, as stored. A missing number is -1."""

    dispatch_id: Ints
    agent: Ints
    """A key of the run's `process.agents`."""
    agent_handle: Ints
    start_ns: Ints
    end_ns: Ints
    name: Coded


def dispatches(run: TracedRun) -> Dispatches:
    numbers = ("dispatch_id", "agent", "start", "end")
    table = columns.joined([pa.table({}), *run.batches([domains.KERNEL], (*numbers, "name"))])
    ids, agent, start, end = (columns.get(table, name) for name in numbers)
    agents = run.process.agents.items()
    handle = columns.translate(agent, {key: it.handle for key, it in agents}, columns.INT)
    name = columns.to_coded(columns.get(table, "name", TEXT))
    ids, agent, handle, start, end = map(columns.numbers, (ids, agent, handle, start, end))
    return Dispatches(ids, agent, handle, start, end, name)
