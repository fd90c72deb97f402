"""Take a command line as AMD's `rocpd` spells it, or say by name what wavelane does not do."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence

from wavelane.cli import console
from wavelane.diagnostics import WavelaneError

_SHARED_COMMANDS = ("convert", "query", "summary")
_OTHER_COMMANDS = {
    "merge": "`wavelane convert INPUT... -o merged.db` writes one database.",
    "package": "Every command takes a folder of databases, or an archive of one, as it is.",
}
_TRACE_FORMATS = ("csv", "otf2", "perfetto", "pftrace")
_MISSING_FORMATS = {
    "otf2": "Use `rocpd convert` for that.",
    **dict.fromkeys(("clipboard", "dashboard", "html", "pdf"), "Choose text, csv or json."),
}
_NO_BUFFER = "the trace is streamed to its file, and no buffer can overflow"
_NEEDLESS = {
    "--perfetto-backend": (1, _NO_BUFFER),
    "--perfetto-buffer-fill-policy": (1, _NO_BUFFER),
    "--perfetto-buffer-size": (1, _NO_BUFFER),
    "--perfetto-shmem-size-hint": (1, _NO_BUFFER),
    "--annotate-args": (0, "arguments are annotated unless you give --no-annotations"),
    "--annotate-pmc": (0, "counters are annotated unless you give --no-annotations"),
    "--automerge-limit": (1, "any number of inputs is read without merging"),
}
"""How many values each of these flags takes, and why it changes nothing."""
_MISSING_FLAGS = {
    "--no-annotate-kfd": "Give --no-annotations, or choose with --domains.",
    "--script": 'Pass its text instead, as in "$(cat script.sql)".',
}
_SQL_COMMENT = re.compile(r"--[\w-]*\s")


def respelled(arguments: Sequence[str]) -> list[str]:
    command = arguments[0] if arguments else ""
    if command in _OTHER_COMMANDS:
        raise WavelaneError(f"wavelane has no `{command}`.\n{_OTHER_COMMANDS[command]}")
    return list(_words(command, list(arguments)) if command in _SHARED_COMMANDS else arguments)


def _words(command: str, words: list[str]) -> Iterator[str]:
    while words and words[0] != "--":
        word = words.pop(0)
        flag, is_joined, value = word.partition("=")
        if flag in _MISSING_FLAGS:
            raise WavelaneError(f"wavelane has no {flag}.\n{_MISSING_FLAGS[flag]}")
        if command == "query" and _SQL_COMMENT.match(word):
            yield f" {word}"  # The parser would take it for a flag.
        elif flag in _NEEDLESS:
            values, reason = _NEEDLESS[flag]
            console.note(f"{flag} has no effect: {reason}.")
            if not is_joined:
                del words[:values]
        elif flag == "--output-file":
            yield word.replace(flag, "--output", 1)
        elif word == "--inclusive" and words and words[0].lower() in ("true", "false"):
            yield "--inclusive" if words.pop(0).lower() == "true" else "--no-inclusive"
        elif flag in ("-f", "--format", "--output-format") and (is_joined or words):
            formats = [value if is_joined else words.pop(0)]
            if command == "convert":  # rocpd takes several after one flag, but we take inputs.
                further = list(itertools.takewhile(_is_trace_format, words))
                formats += further
                del words[: len(further)]
            for name in map(str.lower, formats):
                if name in _MISSING_FORMATS:
                    raise WavelaneError(
                        f"`wavelane {command}` writes no {name.upper()}.\n{_MISSING_FORMATS[name]}"
                    )
                yield from (flag, "text" if name == "console" else name)
        else:
            yield word
    yield from words


def _is_trace_format(word: str) -> bool:
    return word.lower() in _TRACE_FORMATS and not os.path.lexists(word)
