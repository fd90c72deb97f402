"""`wavelane cut`."""

from wavelane.cli import console
from wavelane.cli.options import Inputs, OutputFolder, Strict
from wavelane.options.selection import CodeObjects, Selection
from wavelane.words import counted, size


def command(
    inputs: Inputs,
    /,
    *,
    output: OutputFolder,
    index: list[str] | None = None,
    kernel: str | None = None,
    dispatch: list[int] | None = None,
    gpu: list[int] | None = None,
    se: list[int] | None = None,
    code_objects: CodeObjects = (),
    strict: Strict = False,
) -> int:
    """Write some dispatches of a long buffer as a small one that decodes to the same records.

    Example: wavelane cut run/ --index 3 -o third/

    Parameters
    ----------
    output
        A new folder for the buffers and their code, or a name that ends in .att.
    index
        Rows of the buffer's dispatches table, from 0, as in 3 or 3-5. May be repeated.
    kernel
        The dispatches whose kernel name matches this regular expression.
    dispatch
        Cut only the buffers with this dispatch id in their name. May be repeated.
    gpu
        Cut only the buffers of this GPU. May be repeated.
    se
        Cut only the buffers of this shader engine. May be repeated.
    """
    from wavelane.commands.capture import opened
    from wavelane.commands.cut import dispatches as cutting

    selection = Selection.of(dispatch=dispatch, gpu=gpu, se=se, code_objects=code_objects)
    with console.working(), opened(inputs, selection) as contents:
        cuts = cutting.cut(contents, output, index or (), kernel)
    status = console.warn(contents.problems(), strict)
    console.say(
        f"Wrote {output} ({size(cuts.size_bytes)}): "
        f"{counted(cuts.dispatches, 'dispatch')} in {counted(cuts.buffers, 'buffer')}."
    )
    return status
