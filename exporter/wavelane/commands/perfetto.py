"""Write a timeline as one Perfetto trace or, past a limit, as an overview, parts and a manifest."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from wavelane.output import replacing
from wavelane.pftrace.writer import TooManySlicesError, TraceWriter
from wavelane.scratch import Scratch
from wavelane.signatures import is_own_output
from wavelane.timeline.compose import Counts, Timeline
from wavelane.timeline.parts import Part, write_overview, write_parts
from wavelane.timeline.shards import Shard, draw_shards

MANIFEST_VERSION = 1
_RELATIVE_TIMES_FROM_BYTES = 16 << 20
"""Beyond this much input, a small file matters more than a first screen that opens by itself."""


def write_perfetto(timeline: Timeline, path: Path) -> tuple[Counts, list[Path]]:
    """The instructions are drawn first, which tells whether they fit in one file."""
    earlier, parts = _earlier_files(path), list[Path]()
    with contextlib.ExitStack() as outputs:  # No file takes its name before all are written.
        inputs = list(timeline.contents.protected_files())
        whole = outputs.enter_context(replacing(path, inputs))
        scratch = outputs.enter_context(contextlib.closing(Scratch(str(whole.parent))))
        shards = draw_shards(timeline, scratch, timeline.options.max_slices, _is_relative(timeline))
        counts = _write_whole(timeline, shards, scratch, whole)
        if counts is None:

            @contextlib.contextmanager
            def open_part() -> Iterator[tuple[str, TraceWriter]]:
                parts.append(_part_path(path, len(parts) + 1))
                file = outputs.enter_context(replacing(parts[-1], inputs, chosen=True))
                with _writer(timeline, file, shards) as writer:
                    yield parts[-1].name, writer

            counts = Counts()
            written = list(write_parts(timeline, shards, open_part, counts))
            with _writer(timeline, whole, is_overview=True) as writer:
                write_overview(timeline, written, writer, counts)
            manifest = outputs.enter_context(replacing(manifest_path(path), inputs, chosen=True))
            manifest.write_text(_manifest(timeline, path, written), "utf-8")
    kept = {*parts, manifest_path(path)} if parts else set()
    for stale in filter(is_own_output, set(earlier) - kept):
        stale.unlink(missing_ok=True)
    return counts, parts


def manifest_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}.manifest.json")


def _write_whole(
    timeline: Timeline, shards: Sequence[Shard], scratch: Scratch, path: Path
) -> Counts | None:
    """None if the timeline has too many slices for one file."""
    max_slices = timeline.options.max_slices
    if sum(it.fragment.slices - len(it.unit.wave_numbers) for it in shards) > max_slices > 0:
        return None
    if len({it.unit.engine for it in shards}) < len(shards):
        # A buffer was cut by an estimate of its slices, and may just fit after all.
        shards = draw_shards(timeline, scratch, 0, _is_relative(timeline))
    try:
        with _writer(timeline, path, shards, max_slices) as writer:
            return timeline.draw(
                writer, lambda canvas: [it.add_to(canvas, writer) for it in shards]
            )
    except TooManySlicesError:
        return None


def _manifest(timeline: Timeline, overview: Path, parts: Sequence[Part]) -> str:
    manifest = {
        "version": MANIFEST_VERSION,
        "overview": overview.name,
        "clock": "ns" if timeline.runs or timeline.in_ns else "cycles",
        "parts": [_described(part) for part in parts],
    }
    return json.dumps(manifest, indent=2) + "\n"


def _described(part: Part) -> dict[str, object]:
    engines = [unit.engine for unit in part.units]
    buffers = [{"att": it.att, "dispatch": it.dispatch.id, "se": it.se} for it in engines]
    return {
        "file": part.name,
        "slices": part.slices,
        "start": part.start,
        "end": part.end,
        "buffers": buffers,
    }


def _is_relative(timeline: Timeline, is_overview: bool = False) -> bool:
    size_bytes = sum(engine.size_bytes for engine in timeline.engines)
    is_large = size_bytes > _RELATIVE_TIMES_FROM_BYTES and timeline.options.detail == "instructions"
    return (is_large and not is_overview) or len(timeline.runs) > 1


@contextlib.contextmanager
def _writer(
    timeline: Timeline,
    path: Path,
    shards: Sequence[Shard] = (),
    max_slices: int = 0,
    is_overview: bool = False,
) -> Iterator[TraceWriter]:
    with (
        path.open("wb") as file,
        TraceWriter(
            file,
            relative_times=_is_relative(timeline, is_overview),
            threads=timeline.contents.jobs - 1,
            max_slices=max_slices,
            first_track=1 + max((max(it.fragment.tracks) for it in shards), default=0),
        ) as writer,
    ):
        yield writer


def _earlier_files(path: Path) -> list[Path]:
    """The manifest and parts of the trace that `path` holds now. They go with it."""
    try:
        manifest = json.loads(manifest_path(path).read_bytes())
        listed = [path.with_name(part["file"]) for part in manifest["parts"]]
        is_ours = manifest["overview"] == path.name
    except (OSError, ValueError, LookupError, TypeError):
        return []
    parts = [it for number, it in enumerate(listed, 1) if it == _part_path(path, number)]
    return [manifest_path(path), *parts] if is_ours else []


def _part_path(path: Path, number: int) -> Path:
    return path.with_name(f"{path.stem}.part-{number:03}.pftrace")
