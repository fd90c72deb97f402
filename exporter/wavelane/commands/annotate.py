"""`wavelane annotate`: choose a loop or a function of a traced kernel."""

from collections.abc import Iterator

from wavelane.codeobj.short_names import kernels_named
from wavelane.diagnostics import WavelaneError
from wavelane.report.att.annotation import Excerpt
from wavelane.report.model import Report
from wavelane.report.model.att import Instruction, Kernel

_LISTED = 12


def excerpts(report: Report, loop: int | None, function: str | None, whole: bool) -> list[Excerpt]:
    """An excerpt of each kernel that has what was asked for, the costliest first."""
    if [loop is not None, function is not None, whole].count(True) > 1:
        raise WavelaneError("--loop, --function and --all exclude each other.\nGive one of them.")
    kernels = [it for it in report.kernels if _placed(it)]
    if not kernels:
        raise _no_code(report)
    if function is not None:
        found = [it for kernel in kernels for it in _function(kernel, function)]
        frames = (frame for it in kernels for own in it.instructions for frame in own.source)
        names = [*(it.short_name for it in kernels), *(it.function for it in frames)]
        wanted, choices = f"function {function}", list(filter(None, dict.fromkeys(names)))
    elif loop is not None:
        found = [it for kernel in kernels for it in _loop_at(kernel, loop)]
        headers = sorted({own.loop for it in kernels for own in it.instructions if own.loop})
        wanted, choices = f"loop at {loop:#x}", [f"{it:#x}" for it in headers]
    else:
        return [_whole(it) if whole else _main_loop(it) for it in kernels]
    if not found:
        listed = ", ".join(choices[:_LISTED]) + (", …" if len(choices) > _LISTED else "")
        step = f"Choose from: {listed}." if choices else "The code has no loop; use --all."
        raise WavelaneError(f"the traced waves ran no {wanted}.\n{step}")
    return found


def _placed(kernel: Kernel) -> list[Instruction]:
    return [it for it in kernel.instructions if it.address is not None]


def _whole(kernel: Kernel) -> Excerpt:
    return Excerpt(kernel, "The whole kernel", _placed(kernel))


def _main_loop(kernel: Kernel) -> Excerpt:
    loops = (it for loop in kernel.loops if loop.is_main for it in _loop_at(kernel, loop.address))
    return next(loops, _whole(kernel))


def _loop_at(kernel: Kernel, address: int) -> Iterator[Excerpt]:
    """The innermost loop around an instruction, with the loops inside it."""
    placed = _placed(kernel)
    member = next((it for it in placed if it.address == address and it.loop is not None), None)
    if member is None:
        return
    in_loops = [it for it in placed if it.loop and it.code_object_id == member.code_object_id]
    own = [it.address or 0 for it in in_loops if it.loop == member.loop]
    known = {it.address: it for it in kernel.loops}
    loop = known.get(member.loop or 0)
    outer = {it.address for it in kernel.loops if loop and it.depth <= loop.depth} - {member.loop}
    title = f"The {'main ' if loop and loop.is_main else ''}loop at {member.loop:#x}"
    if loop:
        count = loop.iteration_cycles.count
        title += f", {count:,} iterations of {loop.mean_cycles:,.0f} cycles on average"
    inside = [it for it in in_loops if min(own) <= (it.loop or 0) <= max(own)]
    yield Excerpt(kernel, title, [it for it in inside if it.loop not in outer])


def _function(kernel: Kernel, name: str) -> Iterator[Excerpt]:
    """A function's instructions, wherever it was called or inlined."""
    if kernels_named(name, [kernel.name]) or name == kernel.short_name:
        yield _whole(kernel)
    elif own := [it for it in _placed(kernel) if name in (at.function for at in it.source)]:
        yield Excerpt(kernel, f"The function {name}", own)


def _no_code(report: Report) -> WavelaneError:
    inputs = ", ".join(report.inputs)
    if not report.kernels:
        return WavelaneError(
            f"{inputs} holds no thread trace.\nCapture one with `rocprofv3 --att`."
        )
    if not any(it.instructions for it in report.kernels):
        return WavelaneError(f"{inputs} has no traced instructions.\nSee `wavelane info` for why.")
    return WavelaneError(
        f"{inputs} lacks the code of its kernels.\n"
        "Copy the *_code_object_id_*.out files too, or give --code-object FILE[@ADDRESS]."
    )
