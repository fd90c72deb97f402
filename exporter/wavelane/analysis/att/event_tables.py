"""The tables `wait_links` and `iterations`: a row for each thing that an analysis finds."""

from collections.abc import Iterator, Sequence

import numpy as np

from wavelane.analysis.att.loops import Loops
from wavelane.analysis.att.sites import sites_of
from wavelane.analysis.att.stretches import Stretcher, Stretches
from wavelane.analysis.att.waits import Waits
from wavelane.capture.att.tables import Columns
from wavelane.capture.att.trace import Engine
from wavelane.isa.semantics.counters import Queue
from wavelane.model import Coded, Texts, ints

_TIME_BITS = 56


def wait_links(engines: Sequence[Engine]) -> Iterator[Columns]:
    """A row for each memory operation and the wait that retires it."""
    for engine in engines:
        sites = sites_of(engine.dispatch)
        waits = Waits(sites)
        for stretches in _stretches(engine):
            links, rows, program = waits.add(stretches).links, stretches.rows, sites.program
            wait = stretches.records[links["wait"]]
            waiting, issued = (ints(links[it]) - sites.first_placed for it in ("wait_site", "site"))
            ids, addresses = program.pcs(waiting)
            texts, wave = Texts.of(program.texts), rows["stop"].searchsorted(links["wait"], "right")
            yield {
                "att": np.full(len(links), engine.att),
                "wave": engine.first_wave + rows["wave"][wave],
                "time": ints(wait["time"]),
                "duration": ints(wait["duration"]),
                "code_object_id": ids,
                "address": addresses,
                "text": Coded(texts, waiting),
                "operation_time": ints(links["issued"]),
                "operation_address": program.pcs(issued)[1],
                "operation_text": Coded(texts, issued),
                "queue": Coded.of((it.name.lower() for it in Queue), links["queue"]),
                "charged": ints(links["is_charged"]),
            }


def iterations(engines: Sequence[Engine]) -> Iterator[Columns]:
    """A row for each pass of a wave through a loop."""
    for engine in engines:
        sites = sites_of(engine.dispatch)
        loops = Loops(sites)
        for stretches in _stretches(engine):
            laps, rows = loops.add(stretches).copy(), stretches.rows
            keys = rows["lane"] << _TIME_BITS | rows["begin"]
            order = np.argsort(keys)
            wave = keys[order].searchsorted(laps["lane"] << _TIME_BITS | laps["start"], "right") - 1
            ids, addresses = sites.program.pcs(
                sites.loops["header"][laps["loop"]] - sites.first_placed
            )
            yield {
                "att": np.full(len(laps), engine.att),
                "wave": engine.first_wave + rows["wave"][order[wave]],
                "code_object_id": ids,
                "address": addresses,
                "depth": ints(laps["depth"]),
                "iteration": ints(laps["iteration"]),
                "time": ints(laps["start"]),
                "duration": laps["end"] - laps["start"],
                "complete": ints((laps["is_numbered"] == 1) & (laps["is_broken"] == 0)),
            }


def _stretches(engine: Engine) -> Iterator[Stretches]:
    stretcher = Stretcher(sites_of(engine.dispatch), engine)
    yield from map(stretcher.of, engine.batches())
    yield stretcher.ends()
