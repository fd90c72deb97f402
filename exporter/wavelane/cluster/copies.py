"""Find the databases that wavelane converted from a job's other ranks, which are no ranks."""

from collections.abc import Sequence

from wavelane.cluster.ranks import RankInputs
from wavelane.cluster.summary import Outcome, ProcessSummary
from wavelane.signatures import is_own_output


def converted_copies(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """A database that holds any process which no other rank has is kept."""
    converted = [it for it in outcomes if _is_converted(it.rank) and not it.dispatches]
    originals = [process for it in outcomes if it not in converted for process in it.summaries]

    def is_copy(process: ProcessSummary) -> bool:
        return any(
            it.pid == process.pid and it.start_ns <= process.start_ns <= it.end_ns
            for it in originals
        )

    return [it for it in converted if it.summaries and all(map(is_copy, it.summaries))]


def _is_converted(rank: RankInputs) -> bool:
    files = [file for it in rank.inputs for file in (it.glob("*.db") if it.is_dir() else [it])]
    return bool(files) and all(map(is_own_output, files))
