"""Check settings from flags, a TOML file and a rocprof-sys configuration, and combine them."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from wavelane.diagnostics import WavelaneError
from wavelane.encoding import ENCODING
from wavelane.filters import rocprof_sys
from wavelane.filters.options import Options, Setting
from wavelane.filters.values import Elapsed
from wavelane.words import flag

CONFIG_VERSION = 2
MAX_FILE_BYTES = 2**22
_PARSERS = {it.name: it.metadata["parse"] for it in fields(Options) if it.metadata}
_RIVALS = [
    ("start", "start_marker"),
    ("end", "end_marker"),
    ("align_start", "align_marker"),
    ("group_by_queue", "group_by_stream"),
]
"""Settings that answer the same question."""


def make_options(
    *, config: Path | None = None, rocprof_sys_config: Path | None = None, **flags: Setting
) -> Options:
    """Options from `flags`, else the TOML file `config`, else `rocprof_sys_config`.

    The keys of `flags` are those of the command line with `_` for `-`.
    """
    files = [(rocprof_sys_config, _rocprof_sys_settings), (config, _toml_settings)]
    layers = [_from_file(Path(path), parse) for path, parse in files if path]
    chosen: dict[str, Any] = {}
    for layer in [*layers, _checked(flags)]:
        for rivals in _RIVALS:
            if not layer.keys().isdisjoint(rivals):
                chosen = {key: value for key, value in chosen.items() if key not in rivals}
        chosen |= layer
    chosen.setdefault("group_by_stream", not chosen.pop("group_by_queue", True))
    return Options(**chosen)


def _toml_settings(text: str) -> dict[str, Any]:
    settings = tomllib.loads(text)
    if (version := settings.pop("version", 1)) not in (1, CONFIG_VERSION):
        raise WavelaneError(f"it has version {version!r}, not {CONFIG_VERSION}.\nUpgrade wavelane.")
    found = _checked(settings)
    for key, value in found.items():
        if version == 1 and isinstance(value, Elapsed):
            found[key] = value._replace(may_be_stored=True)
    return found


def _rocprof_sys_settings(text: str) -> dict[str, Any]:
    return _checked(rocprof_sys.settings_in(text))


def _from_file(path: Path, parse: Callable[[str], dict[str, Any]]) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise WavelaneError("it is larger than 4 MiB.\nGive a file of settings.")
        return parse(data.decode(ENCODING))
    except OSError as error:
        raise WavelaneError(f"cannot read {path}: {error.strerror}.\nCheck the path.") from error
    except UnicodeDecodeError as error:
        raise WavelaneError(f"{path} is not UTF-8 text.\nSave it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise WavelaneError(f"{path} cannot be parsed: {error}.\nCorrect that line.") from error
    except WavelaneError as error:
        raise WavelaneError(f"{path}: {error}") from error


def _checked(settings: Mapping[str, Setting]) -> dict[str, Any]:
    found = {}
    for written, value in settings.items():
        key = written.lower().replace("-", "_")
        if key not in _PARSERS:
            choices = ", ".join(name.replace("_", "-") for name in _PARSERS)
            raise WavelaneError(f"{written!r} is not a setting.\nChoose from: {choices}.")
        try:
            if value is not None and (parsed := _PARSERS[key](value)) != ():
                found[key] = parsed
        except ValueError as error:
            raise WavelaneError(f"{flag(key)} cannot be {value!r}.\nGive {error}.") from error
    for one, other in _RIVALS:
        if found.get(one, False) is not False and found.get(other, False) is not False:
            raise WavelaneError(f"{flag(one)} and {flag(other)} are both set.\nKeep one of them.")
    return found
