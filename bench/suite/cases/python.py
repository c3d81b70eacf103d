"""The Python package, against what a Python program would otherwise use, and the command."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa

from ..answers import Kind
from ..datasets import MACROS, ORDERS
from ..engines import in_python
from ..engines.duckdb import DuckDB
from ..engines.engine import REGEX, Engine
from ..engines.grouping import Grouping
from ..engines.in_python import InDuckDB, InRowmill
from ..engines.polars import Polars, UncompressedPolars
from ..engines.rowmill import TABLE, Rowmill
from ..generate import input_path, kept, records
from ..race import Case, Contender, Lineup
from ..rig import Rig, Sample, fresh_folder
from .lineups import importer, on_copy, to_csv

GETS = 500_000
DOMAINS = {"id": Kind.TEXT, "domain": Kind.TEXT}
# Within a tenth of the command's time.
NEARLY = 1 / 1.1


def _ours(rig: Rig) -> InRowmill:
    return InRowmill(rig.build, rig.threads)


def _on_store(rig: Rig, work: Callable[[Path], float]) -> Callable[[Path], Sample]:
    return lambda store: rig.run_python(partial(work, store))


def _reader(rig: Rig, name: str, work: Callable[[Path | None], float]) -> Contender:
    """Its rows end with its process, so the answer comes from one more run."""

    def answer() -> pl.LazyFrame:
        rig.run_python(partial(work, path := rig.work / f"{name}.arrow"))
        return pl.scan_ipc(path)

    return Contender(name, partial(rig.run_python, partial(work, None)), answer)


def _orders_as(rig: Rig, suffix: str, write: Callable[[Path], None]) -> Path:
    return kept(rig, f"orders-{rig.scaled(ORDERS.rows)}", f"{MACROS} {ORDERS}", suffix, write)


def _to_arrow(rig: Rig) -> Lineup:
    tools = [_reader(rig, "rowmill", partial(_ours(rig).to_arrow, Rowmill(rig).table_of(ORDERS)))]
    if "duckdb" in rig.peers:
        store = DuckDB(rig).table_of(ORDERS)
        work = partial(InDuckDB(rig.threads).to_arrow, list(ORDERS.cells), store)
        tools.append(_reader(rig, "duckdb", work))
    return Lineup(tools, ORDERS.cells)


def _write_arrow(rig: Rig, path: Path) -> None:
    rows = records(rig, ORDERS).collect().to_arrow()
    plain = [
        field.with_type(pa.string()) if "string" in str(field.type) else field
        for field in rows.schema
    ]
    with pa.ipc.new_file(path, pa.schema(plain)) as file:
        file.write_table(rows.cast(pa.schema(plain)))


def _loader(rig: Rig, engine: Engine, name: str, work: Callable[[Path], float]) -> Contender:
    store = rig.work / f"{name}-from-python"
    run = _on_store(rig, work)
    return Contender(name, lambda: run(fresh_folder(store)), partial(engine.loaded, ORDERS, store))


def _from_arrow(rig: Rig) -> Lineup:
    data = _orders_as(rig, "arrow", partial(_write_arrow, rig))
    tools = [_loader(rig, Rowmill(rig), "rowmill", partial(_ours(rig).from_arrow, data))]
    if "duckdb" in rig.peers:
        work = partial(InDuckDB(rig.threads).from_arrow, data)
        tools.append(_loader(rig, DuckDB(rig), "duckdb", work))
    return Lineup(tools, ORDERS.columns)


def _producer(rig: Rig) -> Lineup:
    ways: list[tuple[Engine, Callable[[Path], float]]] = [
        (Rowmill(rig), _ours(rig).derive),
        (DuckDB(rig), InDuckDB(rig.threads).derive),
        *(
            (polars, partial(in_python.derive_in_polars, polars.codec))
            for polars in (Polars(rig), UncompressedPolars(rig))
        ),
    ]
    tools = [
        on_copy(engine.name, engine.table_of(ORDERS), _on_store(rig, work), engine.derived)
        for engine, work in ways
        if engine.name in ("rowmill", *rig.peers)
    ]
    return Lineup(tools, DOMAINS)


def _get(rig: Rig) -> Lineup:
    rows, keys = records(rig, ORDERS).select(*ORDERS.cells), rig.work / "keys"
    # The file is shuffled, so its first records are scattered over the table.
    rows.select("id").head(rig.scaled(GETS)).sink_csv(keys, include_header=False)
    tools = [_reader(rig, "rowmill", partial(_ours(rig).get, keys, Rowmill(rig).table_of(ORDERS)))]
    if "sqlite" in rig.peers:
        path = _orders_as(rig, "sqlite", partial(in_python.write_sqlite, rows))
        tools.append(_reader(rig, "sqlite", partial(in_python.get_in_sqlite, keys, path)))
    return Lineup(tools, ORDERS.cells, operations=rig.scaled(GETS))


def _job(rig: Rig, name: str, options: Mapping[str, object]) -> Callable[[Path], float]:
    return partial(_ours(rig).job, name, options)


def _import(rig: Rig) -> Lineup:
    options = {"data": input_path(rig, ORDERS), "table": TABLE, "key": "id", "timestamp": "ts"}
    engine = Rowmill(rig)
    ours = _loader(rig, engine, "rowmill", _job(rig, "import_", options))
    command = importer(engine, ORDERS, engine.store_for(ORDERS))
    return Lineup([ours, replace(command, name="command")], ORDERS.columns)


def _regex(rig: Rig) -> Lineup:
    options = {"producer": "regex", "to": "derived:domain", "columns": "email", "regex": REGEX}
    engine = Rowmill(rig)
    ways = {"rowmill": _on_store(rig, _job(rig, "produce", options)), "command": engine.derive}
    store = engine.table_of(ORDERS)
    return Lineup(
        [on_copy(name, store, way, engine.derived) for name, way in ways.items()], DOMAINS
    )


def _group(rig: Rig) -> Lineup:
    engine, by, output = Rowmill(rig), Grouping(("shop",)), rig.work / "from-python.csv"
    store = engine.table_of(ORDERS)
    options = {"by": "shop", "agg": ["count", "sum:amount"], "max_versions": 1, "output": output}
    ours = to_csv("rowmill", output, lambda _: _on_store(rig, _job(rig, "group", options))(store))
    words = ["group", TABLE, "--by=shop", "--agg=count,sum:amount", "--max-versions=1"]
    command = to_csv(
        "command", engine.scratch("csv"), lambda to: engine.command(store, *words, f"--output={to}")
    )
    return Lineup([ours, command], by.columns(ORDERS))


CASES = [
    Case("to-arrow", "A table as a pyarrow table", _to_arrow, 2, patience=8),
    Case("from-arrow", "A pyarrow table as a sorted, durable table", _from_arrow, 3, patience=15),
    Case("python-producer", "A Python function for each row, stored", _producer, 2, patience=15),
    Case("python-get", "Get rows by key in a Python loop", _get, 1, patience=10),
    Case("python-import", "Import CSV from Python", _import, NEARLY, patience=12),
    Case("python-regex", "Derive a column by a regex from Python", _regex, NEARLY, patience=8),
    Case("python-group", "Group by shop from Python", _group, NEARLY, patience=8),
]
