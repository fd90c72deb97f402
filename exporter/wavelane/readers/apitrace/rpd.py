"""Read an `.rpd` database, as rocmProfileData writes it."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import arguments, columns, domains
from wavelane.capture.apitrace.columns import BITS, FLOAT
from wavelane.capture.apitrace.records import GRID_IN_WORK_ITEMS, Stream
from wavelane.readers.apitrace.files import connect
from wavelane.readers.apitrace.sqlite import Children, Database, text

_ARGUMENT = r"(\w+) ?= ?([^|]*?) *(?:\| *|$)"
_DOMAIN = """case when n.string = 'UserMarker' then 'UserMarker'
    when n.string like '%Table::writeRows' or n.string in ('hcc_activity_callback', 'rpdflush')
        then 'tracer'
    when ltrim(n.string, '_') like 'hip%' then 'HIP'
    when n.string like 'cuda%' then 'CUDA_API' else {} end"""


def read(path: Path) -> Stream:
    with connect(path) as connection:
        db = Database(connection, "rocpd_")
        yield from _calls(db)
        yield from _operations(db)
        yield from _monitors(db)


def _string(db: Database, alias: str, key: str, base: str = "string") -> str:
    return f" left join {db[base]} {alias} on {alias}.id = {key}"


def _calls(db: Database) -> Stream:
    joins = _string(db, "n", "t.apiName_id")
    joins += _string(db, "a", "t.args_id", "ustring" if db.fields("ustring") else "string")
    other = "'host'"
    if "domain_id" in db.fields("api"):
        joins += _string(db, "d", "t.domain_id")
        other = "coalesce(nullif(d.string, ''), 'host')"
    select = {
        **db.own("api", corr_id="id", pid="pid", tid="tid", start="start", end="end"),
        "domain": text(_DOMAIN.format(other)),
        "name": text("iif(n.string = 'UserMarker', a.string, n.string)"),
        "printed": text("iif(n.string = 'UserMarker', null, a.string)"),
    }
    frame = {"name": text("'backtrace_' || t.depth"), "value": text("n.string")}
    frames = Children(db, "stackframe", "api_ptr_id", frame, _string(db, "n", "t.name_id"))
    for table in db.scan("api", select, joins):
        stack = frames.of(columns.whole(table["corr_id"]))
        yield arguments.attach(
            columns.without(table, "printed"),
            arguments.split(table["printed"], _ARGUMENT),
            arguments.entries(stack["row"], stack["name"], arguments.BACKTRACE, stack["value"]),
        )


def _operations(db: Database) -> Stream:
    select = {
        **db.own("op", id="id", agent="gpuId", queue="queueId", start="start", end="end"),
        "domain": text("k.string"),
        "name": text("n.string"),
    }
    joins = _string(db, "k", "t.opType_id") + _string(db, "n", "t.description_id")
    launches = _launches(db)
    counter = {"name": text("n.string"), "value": ("t.value", FLOAT)}
    counters = Children(db, "counter", "op_id", counter, _string(db, "n", "t.name_id"))
    for table in db.scan("op", select, joins):
        ids = columns.whole(table["id"])
        launch = columns.look_up(pa.array(range(len(ids))), launches.of(ids), "row")
        category = columns.per_text(table["domain"], _category)
        is_kernel = columns.among(category, [domains.KERNEL])
        # One call can start a kernel and a copy, and says something else of each.
        found = {name: launch[name] for name in launch.column_names}
        for name in found.keys() - {"corr_id", "pid", "tid", "stream"}:
            is_of_copy = name in ("bytes", "src_address", "dst_address")
            found[name] = pc.if_else(~is_kernel if is_of_copy else is_kernel, found[name], None)
        values = counters.of(ids)
        yield arguments.attach(
            columns.put(columns.without(table, "id"), category=category, **found),
            arguments.entries(values["row"], values["name"], arguments.COUNTER, values["value"]),
        )


def _category(op_type: str) -> str:
    category = domains.category_of(op_type)
    return category if category in domains.LAUNCHED else domains.GPU_OP


def _launches(db: Database) -> Children:
    """What each op's call says of it."""
    joins = f"join {db['api']} a on a.id = t.api_id" + _string(db, "n", "a.apiName_id")
    select: dict[str, str | tuple[str, pa.DataType]]
    select, streams = {"corr_id": "a.id", "pid": "a.pid", "tid": "a.tid"}, []
    if db.has_rows("kernelapi"):
        joins += f" left join {db['kernelapi']} k on k.api_ptr_id = a.id"
        select |= {"lds_size": "k.groupSegmentSize", "scratch_size": "k.privateSegmentSize"}
        for axis in "xyz":
            factor = f"iif(n.string in {GRID_IN_WORK_ITEMS}, 1, k.workgroup{axis})"
            select[f"grid_size_{axis}"] = f"k.grid{axis} * {factor}"
            select[f"workgroup_size_{axis}"] = f"k.workgroup{axis}"
        streams.append("k.stream")
    if db.has_rows("copyapi"):
        joins += f" left join {db['copyapi']} c on c.api_ptr_id = a.id"
        select |= {
            "bytes": "c.size",
            "src_address": ("c.src", BITS),
            "dst_address": ("c.dst", BITS),
        }
        streams.append("c.stream")
    if streams:
        select["stream"] = (f"coalesce({', '.join(streams)}, null)", BITS)
    return Children(db, "api_ops", "op_id", select, joins)


def _monitors(db: Database) -> Stream:
    # These devices are not numbered as the ops' are, so they get no agent.
    select = {
        "name": text("t.monitorType || ' of ' || t.deviceType || ' ' || t.deviceId"),
        "start": "t.start",
        "value": ("cast(t.value as real)", FLOAT),
    }
    for table in db.scan("monitor", select):
        yield columns.put(table, category=domains.COUNTER, domain=domains.METRIC)
