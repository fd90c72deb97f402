"""Choose among the dispatches of a capture."""

import re
from collections.abc import Collection, Iterable, Sequence

from wavelane.codeobj.names import short_name
from wavelane.diagnostics import WavelaneError
from wavelane.readers.att.trace import Dispatch

_LISTED = 20


def select_dispatches(
    dispatches: Sequence[Dispatch], gpus: Collection[int], ids: Collection[int], kernel: str | None
) -> list[Dispatch]:
    """Buffers are read only for `kernel`, and only those that the other two leave."""
    chosen = list(dispatches)
    if gpus:
        agents = sorted({d.agent for d in chosen if d.agent is not None})
        handles = dict(enumerate(agents)) | {agent: agent for agent in agents}
        _require(gpus, handles, "GPU", (f"{agent} (or {i})" for i, agent in enumerate(agents)))
        chosen = [d for d in chosen if d.agent in [handles[gpu] for gpu in gpus]]
    if ids:
        known = sorted({d.id for d in chosen if d.id is not None})
        _require(ids, known, "dispatch", map(str, known))
        chosen = [d for d in chosen if d.id in ids]
    if kernel is not None:
        try:
            pattern = re.compile(kernel)
        except re.error as error:
            raise WavelaneError(f"--kernel {kernel} is no regular expression: {error}.") from error
        names = {name: bool(pattern.search(name)) for d in chosen for name in d.kernels}
        if not any(names.values()):
            choices = _listed(dict.fromkeys(map(short_name, names)))
            raise WavelaneError(f"no kernel matches {kernel}.\nThe thread traces have: {choices}.")
        chosen = [d for d in chosen if any(names[name] for name in d.kernels)]
    return chosen


def _require(
    asked: Iterable[int], known: Collection[int], what: str, choices: Iterable[str]
) -> None:
    for value in asked:
        if value not in known:
            raise WavelaneError(
                f"there is no {what} {value}.\nThe thread traces have: {_listed(choices)}."
            )


def _listed(choices: Iterable[str]) -> str:
    choices = list(choices)
    return ", ".join(choices[:_LISTED] + ["…"] * (len(choices) > _LISTED)) or "none"
