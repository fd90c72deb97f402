"""Damaged copies of inputs. `choose` is a `random.Random`."""

import functools
import json
import operator
import re

NUMBERS = [-1, 0, 1, 2, 7, 255, 2**31, 2**32, 2**53 + 1, 2**62, 2**63 - 1, -(2**63)]
VALUES = [*NUMBERS, None, 0.5, 1e308, "", "x", "7", "0x10", "\0", "counter", "MEMORY_COPY"]
_JSON_VALUES = [*VALUES, True, 2**63, 2**64, [], {}, [[]], [{}], [1], {"handle": 1}, "\ud800"]
_WORDS = [str(it).encode() for it in [*NUMBERS, 2**63, 2**64, "1e9", "nan", "0x10", "9" * 5000]]
_WORDS += [b"", b"\r", b"\xff", b"\xef\xbb\xbf", "\u0663\u00b2".encode(), b"a{9999999999999}"]
_WORDS += [bytes([it]) for it in b"\0\n\t\x1e\x1f \"'(),:;=[]{}|\\$#%.*"]
_INTERIOR_PAGE = 5


def of_text(choose, text):
    """Words and marks are replaced, added, dropped and repeated."""
    words = _words(text).copy()
    for _ in range(choose.choice([1, 1, 2, 3])):
        at, other = choose.randrange(len(words)), choose.randrange(len(words))
        new = choose.choice([[choose.choice(_WORDS)], words[other:][: choose.choice([1, 1, 9])]])
        words[at : at + choose.choice([0, 1, 1, 1, 4])] = new
    return _cut(choose, b"".join(words))


@functools.cache
def _words(text):
    return re.findall(rb"[\w.-]+|.", text.encode(), re.DOTALL)


def of_json(choose, text):
    """Values are removed or replaced, mostly by their own type, or else the text is damaged."""
    if choose.random() < 0.25:
        return of_text(choose, text)
    lines, paths = list(map(json.loads, text.splitlines())), _paths(text)
    chosen = choose.sample(range(len(paths)), choose.randint(1, 4))
    for at in sorted(chosen, reverse=True):  # So that the other paths hold.
        *steps, key = paths[at]
        parent = functools.reduce(operator.getitem, steps, lines)
        alike = [it for it in _JSON_VALUES if type(it) is type(parent[key])]
        if (chance := choose.random()) < 0.05:
            del parent[key]
        elif chance < 0.15:
            parent[key] = choose.choice(_JSON_VALUES)
        elif not isinstance(parent[key], dict | list):
            parent[key] = choose.choice(alike)
    return "\n".join(map(json.dumps, lines)).encode()


@functools.cache
def _paths(text):
    def below(node, *path):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield (*path, key)
            if isinstance(child, dict | list):
                yield from below(child, *path, key)

    return list(below(map(json.loads, text.splitlines())))


def of_pages(choose, whole, page_bytes):
    """Most damage goes to where pages and cells begin. The schema's page is left alone."""
    data, pages = bytearray(whole), range(page_bytes, len(whole), page_bytes)
    interior = [page for page in pages if whole[page] == _INTERIOR_PAGE]
    for _ in range(choose.randint(1, 3)):
        page = choose.choice(choose.choice([pages, pages, pages, interior]))
        cell = int.from_bytes(whole[page + 5 : page + 7]) % page_bytes
        start, size = choose.choice([(0, 24), (cell, 24), (cell, 24), (0, page_bytes)])
        at, width = page + start + choose.randrange(size), choose.choice([1, 1, 1, 2, 4, 9])
        number = choose.choice([0, -1, choose.randrange(64), choose.getrandbits(72)])
        data[at : at + width] = (number % 256**width).to_bytes(width)
    return _cut(choose, bytes(data), page_bytes)


def _cut(choose, data, least=0):
    return data[: choose.randint(least, len(data))] if choose.random() < 0.05 else data
