"""Ask every rule that needs only one process. Those about collectives wait for the whole job."""

from collections.abc import Iterable
from importlib import import_module
from itertools import compress

from wavelane.advice.apitrace.steady import LEAST_GAIN, Steady
from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.findings import Advice

_RULES = (
    "launch_bound",
    "host_sync",
    "host_gap",
    "exposed_copy",
    "slow_gemm",
    "unfused_attention",
    "unfused_elementwise",
)
"""Each rule is the function `advise` in the module of its name."""
_LEAST_OF_TIME = 0.1


def advise(profile: RunProfile) -> list[Advice]:
    """Each kind of step is judged by itself: a few long prefills would hide what slows decode."""
    if not profile.work.is_kernel.any():
        return []
    steps, found = profile.steps, []
    kinds = sorted(set(compress(steps.kinds, steps.is_steady))) if steps else []
    for steady in (Steady(profile, it) for it in kinds or [""]):
        if steady.time.total_ns < _LEAST_OF_TIME * profile.steady.total_ns:
            continue
        for rule in _RULES:
            for advice in import_module(f"wavelane.advice.apitrace.{rule}").advise(steady):
                advice.rule, change = rule, advice.change
                if len(kinds) > 1:
                    advice.change = f"In {steady.kind} steps, {change[0].lower()}{change[1:]}"
                found.append(advice)
    return ranked(found)


def ranked(advice: Iterable[Advice]) -> list[Advice]:
    return sorted((it for it in advice if it.gain >= LEAST_GAIN), key=lambda it: -it.gain)
