"""Random timelines that use all that a sink has to take."""

import itertools
import random
import struct
from dataclasses import dataclass, field

import numpy as np

from wavelane.model import (
    INSTANT,
    MAX_DEPTH,
    OPEN,
    Annotations,
    Coded,
    Counter,
    Key,
    Kind,
    Labels,
    Regions,
    Samples,
    Texts,
    Track,
    ints,
    offsets_of,
)

_EDGES = [0, 1, 127, 128, 2**14, 2**31, 2**32, 2**56, 2**63 - 1]
_STEPS = [0, 0, 0, 1, 1, 4, 127, 128, 2**14, 2**40]
_VALUE_KINDS = [kind for kind in Kind if kind not in (Kind.FLOW_OUT, Kind.FLOW_IN)]
_LARGER_THAN_A_CHUNK = 2_200_000


@dataclass
class Label:
    name: str
    category: str
    colour: str
    values: dict[Key, object]


@dataclass
class Slice:
    track: str
    start: int
    end: int
    depth: int
    label: int
    values: dict[Key, object]
    flows: list[tuple[Kind, int]] = field(default_factory=list)


class Scene:
    """`slices` of a track are in time order, each followed by those inside it."""

    def __init__(self, seed, is_huge=False):
        self._random, self._seed = random.Random(seed), seed
        self.labels = [self._label() for _ in range(self._random.choice([1, 5, 140]))]
        self.slices, self._events = [], {}
        for track in range(self._random.choice([1, 3, 3, 130])):
            self._fill(f"{seed}.{track}", 4 if track > 2 else self._random.choice([1, 30, 200]))
        if is_huge:
            self._fill(f"{seed}.deep", MAX_DEPTH + 20, nesting=1)
            many = {Key(f"many{n}", Kind.INT): n for n in range(300)}
            self._random.choice(self.slices).label = len(self.labels)
            self.labels.append(Label("x" * _LARGER_THAN_A_CHUNK, "c", "", many))
        self.flows = list(self._flows())
        self.samples = [
            (f"{seed}.counter{self._random.randrange(2)}", time, self._value(kind))
            for kind in [self._random.choice([Kind.INT, Kind.FLOAT])]
            for time in self._random.sample(range(2**40), self._random.choice([0, 1, 40]))
        ]

    def write(self, sink, batches):
        """The events of each track are cut at random into so many batches."""
        generator = random.Random(self._seed + batches)
        tracks = {name: sink.add_track(Track(name)) for name in self._events}
        at = generator.randrange(len(self.labels) + 1)
        labels = [*_add_labels(sink, self.labels[:at]), *_add_labels(sink, self.labels[at:])]
        pieces = [_pieces(events, batches, generator) for events in self._events.values()]
        for parts in map(list, zip(*pieces, strict=True)):
            generator.shuffle(parts)
            rows = list(itertools.chain(*parts))
            table = [
                (tracks[it.track], start, end, it.depth, labels[it.label])
                for it, start, end in rows
            ]
            entries = [[] if start == OPEN else _entries(it) for it, start, _ in rows]
            columns = map(ints, ints(table).reshape(-1, 5).T)
            sink.add_regions(Regions(*columns, _annotations(entries) if any(entries) else None))
        if self.samples:
            names, times, values = zip(*self.samples, strict=True)
            counters = {
                name: sink.add_track(Track(name, role=Counter())) for name in sorted({*names})
            }
            sink.add_samples(
                Samples(ints([*map(counters.get, names)]), ints(times), np.array(values))
            )

    def _fill(self, track, count, nesting=0.5):
        """An event is a slice, and whether it begins."""
        generator, stack, events = self._random, [], self._events.setdefault(track, [])
        time = generator.choice([0, 0, 1000, 2**53 + 1, 2**61])
        while count or stack:
            time += generator.choice(_STEPS)
            may_nest = len(stack) < MAX_DEPTH - 1 and generator.random() < nesting
            if count and (may_nest or not stack):
                label = generator.randrange(len(self.labels))
                it = Slice(track, time, INSTANT, len(stack), label, self._values("row"))
                self.slices.append(it)
                events.append((it, True))
                count -= 1
                if generator.random() < nesting + 0.3:
                    stack.append(it)
            else:
                stack[-1].end = time
                events.append((stack.pop(), False))

    def _flows(self):
        for number in range(len(self.slices) // 8):
            source, target = sorted(self._random.sample(self.slices, 2), key=lambda it: it.start)
            if source.start < target.start:
                id_ = 1 + (self._seed << 20) + number
                source.flows.append((Kind.FLOW_OUT, id_))
                target.flows.append((Kind.FLOW_IN, id_))
                yield source, target

    def _label(self):
        colour = self._random.choice(["", self._text()])
        return Label(self._text(), self._random.choice(["a", "b.c"]), colour, self._values("label"))

    def _values(self, prefix):
        kinds = self._random.choices(_VALUE_KINDS, k=self._random.choice([0, 0, 0, 1, 2, 4, 12]))
        return {Key(f"{prefix}{n}", kind): self._value(kind) for n, kind in enumerate(kinds)}

    def _value(self, kind):
        generator = self._random
        number = generator.choice([*_EDGES, generator.getrandbits(generator.randrange(1, 64))])
        match kind:
            case Kind.INT:
                return generator.choice([number, ~number])
            case Kind.FLOAT:
                return generator.choice([0.0, -1e300, 5e-324, generator.random()])
            case Kind.BOOL:
                return generator.random() < 0.5
            case Kind.TEXT:
                return self._text()
        return number | generator.getrandbits(1) << 63

    def _text(self):
        size = self._random.choice([1, 1, 8, 8, 30, 127, 128])
        return "".join(self._random.choices("ab <'\"\\\né漢😀", k=size))


def _pieces(events, batches, generator):
    """Per batch, rows of a slice with its start and end as that batch has them."""
    cuts = [0, *sorted(generator.choices(range(len(events) + 1), k=batches - 1)), len(events)]
    stack = []
    for low, high in itertools.pairwise(cuts):
        rows = [[it, OPEN, OPEN] for it, *_ in stack] if low < high else []
        stack = list(rows) or stack
        for it, begins in events[low:high]:
            if not begins:
                stack.pop()[2] = it.end
            elif it.end == INSTANT:
                rows.append([it, it.start, INSTANT])
            else:
                rows.append([it, it.start, OPEN])
                stack.append(rows[-1])
        yield rows


def _entries(it):
    return [*it.values.items(), *((Key("", kind), id_) for kind, id_ in it.flows)]


def _add_labels(sink, labels):
    columns = (
        Coded.each([getattr(label, part) for label in labels])
        for part in ("name", "category", "colour")
    )
    values = _annotations([list(label.values.items()) for label in labels])
    first = sink.add_labels(Labels(*columns, values))
    return range(first, first + len(labels))


def _annotations(rows):
    keys, texts, key_column, words = {}, [], [], []
    for key, value in itertools.chain(*rows):
        key_column.append(keys.setdefault(key, len(keys)))
        if key.kind is Kind.TEXT:
            words.append(len(texts))
            texts.append(value)
        elif key.kind is Kind.FLOAT:
            words += struct.unpack("<Q", struct.pack("<d", value))
        else:
            words.append(value % 2**64)
    first, values = offsets_of(list(map(len, rows))), np.array(words, np.uint64).view(np.int64)
    return Annotations(list(keys), first, ints(key_column), values, Texts.of(texts))
