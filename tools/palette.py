"""Find colour keys for the timeline's palette: `python tools/palette.py NAME HUE LIGHTNESS`.

No field of a Perfetto trace sets a colour. The UI hashes a slice's correlation id into an HSLuv
hue and lightness, so a colour is chosen by trying suffixes until one hashes close to it.
"""

import argparse
import itertools

_SEED, _PRIME = 18652613, 16777619


def _int32(value: int) -> int:
    return (value + 2**31) % 2**32 - 2**31


def ui_hash(key: str, modulus: int) -> int:
    """FNV-1a as JavaScript computes it: the product is rounded to a double first."""
    state = _SEED
    for character in key:
        state = _int32(int(float(state ^ ord(character)) * _PRIME))
    return abs(state) % modulus


def colour_of(key: str) -> tuple[int, int]:
    return ui_hash(key, 360), 40 + ui_hash(key + "x", 40)


def key_for(name: str, hue: int, lightness: int) -> str:
    def is_close(key: str) -> bool:
        found_hue, found_lightness = colour_of(key)
        return abs(found_hue - hue) <= 2 and abs(found_lightness - lightness) <= 2

    return next(filter(is_close, (f"{name}.{n}" for n in itertools.count())))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("hue", type=int, choices=range(360), metavar="HUE")
    parser.add_argument("lightness", type=int, choices=range(40, 80), metavar="LIGHTNESS")
    print(key_for(**vars(parser.parse_args())))
