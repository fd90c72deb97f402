"""A short name for each kernel of a capture, which no other kernel of that capture has.

A kernel is called by its function. Where that only wraps the real work, the work is named:
`FmhaFwdKernel` for CK's `kentry`, `reduce_kernel[MeanOps]` in PyTorch. Kernels that would share a
name get their template arguments if those are brief, and else the first words in which they differ.
"""

import functools
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from wavelane.codeobj.signature import name_key, signature_of
from wavelane.diagnostics import WavelaneError

MAX_SHORT_NAME = 80
_MAX_ARGUMENT_CHARACTERS = 36
_MAX_QUALIFIERS = 4
_KEPT_END = 24

_LAUNCHERS = ("kentry", "Kernel", "Kernel2", "device_kernel", "trampoline_kernel")
"""Entry points of CK, CUTLASS and rocPRIM, which only call one of their template arguments."""
_GENERIC = re.compile(r"elementwise|^reduce_kernel$|^multi_tensor_apply")
"""PyTorch's loops over tensors, which take the operation as a template argument."""
_PLUMBING = re.compile(
    r"gpu_\w*kernel\w*|(A|B|)UnaryFunctor|BinaryFunctor|ReduceOp|func_wrapper_t|\w*Metadata"
    r"|[Aa]rray|TensorIterator\w*|Opaque\w+|\w*OffsetCalculator|\w+With(out)?Cast|\w*Generator\w*|\w*_and_transform"
    r"|enable_\w+|kernel_attr|gfx\w+|\w*config\w*|integral_constant|bool_constant"
)
_TYPE = re.compile(
    r"bool|char|short|int|long|unsigned|signed|float|double|void|true|false|complex"
    r"|_*(hip_|nv_)?([Hh]alf|[Bb]?[Ff]loat\d+\w*)"
)
_NAMESPACE_OR_CAST = re.compile(r"\(anonymous namespace\)::|\b\w+::|\([\w: ]+\)(?=-?\d)")
_WORD = re.compile(r"-?\d+(?=[ul]{0,3}\b)|\b[^\W\d]\w*")
_LAMBDA_MARKS = re.compile(r"#\d+|\blambda\d*|\b(operator|const|auto)\b(:\d+)?")
_TENSILE = re.compile(r"((?:Custom_)?Cijk_[^_]+_[^_]+_[^_]+)_(?:\w*?_)?(MT\d+x\d+x\d+)_")


class _Short(NamedTuple):
    base: str
    words: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.base}[{', '.join(self.words)}]" if self.words else self.base


class ShortNames:
    """A function from a full name to a short one. `full_names` can be lazy, as a function."""

    def __init__(self, full_names: Iterable[str] | Callable[[], Iterable[str]] = ()) -> None:
        self._full_names = full_names

    def __call__(self, name: str) -> str:
        return self._by_key.get(name_key(name)) or _clipped(str(_stem(name)))

    def matches(self, pattern: re.Pattern[str], name: str) -> bool:
        """Whether a filter chooses a kernel. One that spells a short name is no expression."""
        if pattern.pattern in self._spelled:
            return pattern.pattern == self(name)
        return bool(pattern.search(name) or pattern.search(self(name)))

    @functools.cached_property
    def _spelled(self) -> set[str]:
        return {short for short in self._by_key.values() if not short.isidentifier()}

    @functools.cached_property
    def _by_key(self) -> dict[str, str]:
        names = self._full_names() if callable(self._full_names) else self._full_names
        groups: dict[_Short, list[str]] = {}
        for name in {name_key(name): name for name in sorted(names)}.values():
            groups.setdefault(_stem(name), []).append(name)
        owners: dict[str, list[str]] = {}
        for stem, group in groups.items():
            for name, short in _told_apart(stem, group):
                owners.setdefault(_clipped(short), []).append(name)
        return {
            name_key(name): short if len(group) == 1 else _hashed(name)
            for short, group in owners.items()
            for name in group
        }


NO_CAPTURE = ShortNames()
"""Names each kernel as if it had no relatives."""


def kernels_named(given: str, names: Iterable[str]) -> list[str]:
    """The full `names` that a name from the user stands for.

    That is a full name in any spacing, a short name, or a function, which can fit several. A short
    name that was made among other kernels than these is understood too.
    """
    names = list(dict.fromkeys(names))
    short, key, packed = ShortNames(names), name_key(given), _packed(given)
    return (
        [name for name in names if name_key(name) == key]
        or [name for name in names if _packed(short(name)) == packed]
        or [name for name in names if _may_stand_for(packed, name)]
    )


def kernels_matching(pattern: str, names: Iterable[str]) -> list[str]:
    """The kernels that `--kernel` chooses: by name, or by a pattern found in either name."""
    names = list(dict.fromkeys(names))
    named, short = kernels_named(pattern, names), ShortNames(names)
    if named and not pattern.isidentifier():
        return named
    try:
        search = re.compile(pattern).search
    except re.error as error:
        raise WavelaneError(
            f"--kernel {pattern} is no kernel's name, and no regular expression: {error}."
        ) from error
    return [name for name in names if name in named or search(name) or search(short(name))]


@functools.lru_cache(maxsize=1 << 14)
def _stem(name: str) -> _Short:
    """The short name of a kernel that has no relatives."""
    function, arguments, _ = signature_of(name)
    if tensile := _TENSILE.match(function):
        return _Short(f"{tensile[1]}_{tensile[2]}")
    if function in _LAUNCHERS or _GENERIC.search(function):
        words = filter(_is_telling, _words(" ".join(arguments)))
        if work := next((it for it in words if not _TYPE.fullmatch(it)), None):
            return _Short(work) if function in _LAUNCHERS else _Short(function, (work,))
    return _Short(function)


def _told_apart(stem: _Short, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Pair each of the names that share a stem with a short name. Those can still be equal."""
    spelled = [_with_arguments(name) for name in names]
    if len(names) > 1 and all(spelled) and len(set(spelled)) == len(names):
        yield from zip(names, spelled, strict=True)
        return
    pending = [(stem, list(names))]
    while pending:
        short, group = pending.pop()
        split = _first_difference(group) if len(short.words) < _MAX_QUALIFIERS else {}
        if not split:
            yield from ((name, str(short)) for name in group)
        for word, part in split.items():
            pending.append((_Short(short.base, (*short.words, word)) if word else short, part))


def _first_difference(names: Sequence[str]) -> dict[str, list[str]]:
    """The names by the first word in which they differ. Types say more than numbers do."""
    if len(names) < 2:
        return {}
    words = [_own_words(name) for name in names]
    telling = [list(filter(_is_telling, own)) for own in words]
    for lists in (telling, words, [_WORD.findall(name) for name in names]):
        for column in zip_longest(*lists, fillvalue=""):
            if len(set(column)) > 1:
                split: dict[str, list[str]] = {}
                for name, word in zip(names, column, strict=True):
                    split.setdefault(word, []).append(name)
                return split
    return {}


@functools.lru_cache(maxsize=1 << 12)
def _own_words(name: str) -> list[str]:
    function, arguments, parameters = signature_of(name)
    if arguments or parameters:
        return _words(" ".join([*arguments, parameters]))
    return function.split("_")


def _words(text: str) -> list[str]:
    return _WORD.findall(_LAMBDA_MARKS.sub("", _NAMESPACE_OR_CAST.sub("", text)))


def _is_telling(word: str) -> bool:
    return not (word.lstrip("-").isdecimal() or _PLUMBING.fullmatch(word))


def _with_arguments(name: str) -> str:
    """A name like `gemm<128, float>`, or "" unless the template arguments are plain and brief."""
    function, arguments, _ = signature_of(name)
    # Of a function that is passed as an argument, the name is enough.
    text = ", ".join(" ".join(_words(it)[: 1 if "&" in it else None]) for it in arguments)
    is_plain = _stem(name) == _Short(function) and not any("<" in it for it in arguments)
    return f"{function}<{text}>" if is_plain and 0 < len(text) <= _MAX_ARGUMENT_CHARACTERS else ""


def _may_stand_for(packed: str, name: str) -> bool:
    stem, function = _stem(name), signature_of(name).function
    forms = (function, _clipped(str(stem)), _with_arguments(name), _hashed(name))
    if packed in map(_packed, filter(None, forms)):
        return True
    base, _, words = packed.removesuffix("]").partition("[")
    known = {*_own_words(name), *_WORD.findall(name)}
    return base == stem.base and known.issuperset(filter(None, words.split(",")))


def _hashed(name: str) -> str:
    mark = f"#{zlib.crc32(name_key(name).encode(errors='replace')):08x}"
    return _clipped(str(_stem(name)), MAX_SHORT_NAME - len(mark)) + mark


def _clipped(text: str, most: int = MAX_SHORT_NAME) -> str:
    """Shorten a name in its middle, since numbers and distinguishing words stand at its end."""
    return text if len(text) <= most else f"{text[: most - _KEPT_END - 1]}…{text[-_KEPT_END:]}"


def _packed(text: str) -> str:
    return "".join(text.split())
