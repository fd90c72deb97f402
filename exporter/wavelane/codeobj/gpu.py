"""What is known of the traced GPU, and which code can have run on it."""

from typing import NamedTuple

from wavelane.isa.targets import family_of

_MI400_FAMILY = "gfx1250"


class TracedGpu(NamedTuple):
    generation: str
    """The name of its token layout: gfx9 to gfx12, or mi400."""
    target: str | None = None
    """Its name, such as gfx942 or gfx90a:xnack+, if a file states it."""

    def choose(self, targets: list[str]) -> list[str]:
        """Of the targets that one source was built for, those that this GPU may have loaded."""
        fits = [target for target in targets if generation_of(target) == self.generation]
        if self.target:
            exact = [target for target in fits if _processor(target) == _processor(self.target)]
            fits = exact or [target for target in fits if _processor(target).endswith("-generic")]
        # The driver leaves XNACK off unless asked.
        unwanted = "xnack-" if "xnack+" in (self.target or "") else "xnack+"
        return [target for target in fits if unwanted not in target] or fits


def generation_of(target: str) -> str | None:
    """The name of a GPU's token layout, or None if it has no instruction table."""
    family = family_of(target)
    return "mi400" if family == _MI400_FAMILY else family and family[:-2]


def _processor(target: str) -> str:
    return target.partition(":")[0]
