"""`wavelane query`."""

import itertools
import os
import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from wavelane.cli import console
from wavelane.cli.options import Jobs, Strict, all_inputs
from wavelane.cli.rows import RowOutput, aligned
from wavelane.options.selection import EVERYTHING, Selection

if TYPE_CHECKING:
    import pyarrow as pa

_SHOW_TABLES = re.compile(r"\s*show\s+(all\s+)?tables[\s;]*", re.IGNORECASE)


def command(
    *words: Annotated[str, Parameter(name="INPUT")],
    sql: Annotated[str | None, Parameter(name="--query")] = None,
    more_words: Annotated[
        list[str] | None, Parameter(name=["--input", "-i"], consume_multiple=True)
    ] = None,
    strict: Strict = False,
    out: RowOutput | None = None,
    selection: Selection = EVERYTHING,
    jobs: Jobs = None,
) -> int:
    """Run SQL, in DuckDB's dialect, on the tables of a capture. With no query, list the tables.

    Example: wavelane query run/ "select name, sum(duration_ns) from kernels group by name"

    Parameters
    ----------
    words
        Capture folders, files or archives, and then the query in quotes.
    sql
        The query, as `rocpd query` takes it.
    more_words
        Inputs, as rocpd takes them.
    """
    from wavelane.commands.capture import opened
    from wavelane.commands.query import catalogue, querying

    names, out = [*words, *(more_words or [])], out or RowOutput()
    if sql is None and (queries := [*filter(_is_query, names)]):
        names.remove(sql := queries[-1])
    inputs = all_inputs([*map(Path, names)], None)
    with console.working(), opened(inputs, selection, jobs) as contents:
        if sql is None or _SHOW_TABLES.fullmatch(sql):  # DuckDB knows only the tables in use.
            out.write(catalogue(contents).to_reader(), contents, _listed, "tables")
        else:
            with querying(contents, sql) as reader:
                out.write(reader, contents, aligned, "query")
    return console.warn(contents.problems(), strict)


def _is_query(word: str) -> bool:
    return len(word.split()) > 1 and not os.path.lexists(word)


def _listed(batches: "Iterable[pa.RecordBatch]") -> Iterator[str]:
    rows = (row for batch in batches for row in batch.to_pylist())
    for table, columns in itertools.groupby(rows, lambda row: row["table"]):
        names = ", ".join(row["column"] for row in columns)
        yield table
        yield from textwrap.wrap(names, 100, initial_indent="  ", subsequent_indent="  ")
