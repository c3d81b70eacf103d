"""Map families against the peers' maps, and nested JSON against their structures."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import polars as pl

from ..answers import TYPES, Kind
from ..datasets import MACROS, ORDERS, Dataset
from ..duckdb_cli import duckdb, literal
from ..engines import polars
from ..engines.chdb import DURABLE, ChDB
from ..engines.duckdb import DuckDB
from ..engines.engine import Engine
from ..engines.grouping import Grouping
from ..engines.rowmill import TABLE, Rowmill
from ..generate import input_path, kept, records
from ..race import Case, Contender, Lineup
from ..rig import Rig, Sample, fresh_folder
from .jobs import BY_COUNTRY
from .lineups import to_csv

Ways = dict[str, Callable[[Path], Sample]]

PLAIN = ("id", "country", "device", "amount")
TAGS = [f"tag{number}" for number in range(12)]
# A row has a quarter of the tags.
TAGGED = Dataset(
    "tagged",
    2_000_000,
    {name: ORDERS.fields[name] for name in PLAIN}
    | {
        tag: (Kind.LONG, f"if(pick(n, '{tag}?', 4) = 0, 1 + pick(n, '{tag}', 1000), NULL)")
        for tag in TAGS
    },
    timestamp=None,
    has_gaps=True,
)
ONE_TAG = Grouping(("country",), ("count", "sum:tag7"))


@cache
def _with_maps(rig: Rig, name: str) -> Path:
    store, path = fresh_folder(rig.work / f"{name}-maps"), input_path(rig, TAGGED)
    plain, source = ", ".join(PLAIN), DuckDB(rig).source(TAGGED)
    entries = ", ".join(f"('{tag}', {tag})" for tag in TAGS)
    tags = f"map_from_entries([e FOR e IN [{entries}] IF e[2] IS NOT NULL]) AS tags"
    rows = f"SELECT {plain}, {tags} FROM {source} ORDER BY id"
    if name == "rowmill":
        fields = [f"{field} => info:{field}" for field in PLAIN[1:]]
        fields += [f"{tag} => tags:{tag}" for tag in TAGS]
        Rowmill(rig).shell(
            store,
            f'CREATE TABLE {TABLE} WITH LOCALITY GROUP default (FAMILY info (country "string", '
            'device "string", amount "double"), MAP TYPE FAMILY tags "long"); '
            f"MODULE bulkimport; LOAD DATA INFILE {literal(path)} INTO TABLE {TABLE} "
            f"MAP FIELDS AS (id => $ENTITY, {', '.join(fields)});",
        )
    elif name == "duckdb":
        DuckDB(rig).execute(f"CREATE TABLE t AS {rows}", store)
    else:
        duckdb(rig, f"COPY ({rows}) TO {literal(store / 't.parquet')} (COMPRESSION lz4)")
    if name == "chdb":
        few = "LowCardinality(String)"
        ChDB(rig).execute(
            store,
            f"CREATE TABLE t (id String, country {few}, device {few}, amount Float64, "
            f"tags Map({few}, Int64)) ENGINE = MergeTree ORDER BY id {DURABLE}",
            f"INSERT INTO t SELECT * FROM file({literal(store / 't.parquet')})",
        )
        ChDB(rig).settle(store)
    return store


def _group_maps_in_polars(by: Grouping, store: Path, output: Path) -> None:
    rows = polars.table(store).with_columns(pl.col("tags").map.get("tag7").alias("tag7"))
    by.in_polars(TAGGED, rows).sink_csv(output)


def _to_csv(rig: Rig, ways: Ways) -> list[Contender]:
    return [
        to_csv(name, rig.work / f"{name}.csv", way)
        for name, way in ways.items()
        if name in ("rowmill", *rig.peers)
    ]


def _group_maps(by: Grouping, rig: Rig) -> Lineup:
    store = partial(_with_maps, rig)
    sql = by.sql(TAGGED, "t", "").replace("(tag7)", "(tags['tag7'])")
    ours = replace(by, aggregates=tuple(a.replace(":tag", ":tags:tag") for a in by.aggregates))
    ways: Ways = {
        "rowmill": lambda to: Rowmill(rig).group(TAGGED, store("rowmill"), ours, to),
        "duckdb": lambda to: DuckDB(rig).query(store("duckdb"), sql, to),
        "polars": lambda to: polars.Polars(rig).run(_group_maps_in_polars, by, store("polars"), to),
        "chdb": lambda to: ChDB(rig).query(store("chdb"), sql, to),
    }
    return Lineup(_to_csv(rig, ways), by.columns(TAGGED))


FLAT = ORDERS.varied("nested", 2_000_000)
MEMBERS = {"buyer": ("country", "device", "email"), "sale": ("shop", "amount", "qty")}
PATHS = {name: f"{parent}.{name}" for parent, names in MEMBERS.items() for name in names}


def _nested_file(rig: Rig) -> Path:
    rows = records(rig, FLAT).select(
        "id", "ts", **{parent: pl.struct(names) for parent, names in MEMBERS.items()}
    )
    stem = f"{FLAT.name}-{rig.scaled(FLAT.rows)}"
    return kept(rig, stem, f"{MACROS} {FLAT} {MEMBERS}", "jsonl", rows.sink_ndjson)


def _structure(parent: str, types: dict[Kind, type[pl.DataType]]) -> pl.Struct:
    return pl.Struct({name: types[FLAT.columns[name]] for name in MEMBERS[parent]})


def _scan_nested(path: Path) -> pl.LazyFrame:
    nested = {parent: _structure(parent, polars.TYPES) for parent in MEMBERS}
    return pl.scan_ndjson(path, schema={"id": pl.String(), "ts": pl.Int64()} | nested)


def _in_duckdb(path: Path) -> str:
    return (
        f"read_ndjson({literal(path)}, columns = {{id: 'VARCHAR', ts: 'BIGINT', "
        "buyer: 'STRUCT(country VARCHAR, device VARCHAR, email VARCHAR)', "
        "sale: 'STRUCT(shop VARCHAR, amount DOUBLE, qty BIGINT)'})"
    )


IN_CHDB = (
    "id String, ts Int64, "
    "buyer Tuple(country LowCardinality(String), device LowCardinality(String), email String), "
    "sale Tuple(shop String, amount Float64, qty Int64)"
)


def _in_chdb(path: Path) -> str:
    return f"file({literal(path)}, JSONEachRow, '{IN_CHDB}')"


def _load_nested_in_polars(path: Path, store: Path) -> None:
    polars.write(_scan_nested(path).sort("id"), store, "t", "lz4")


def _import_nested(rig: Rig) -> Lineup:
    path = _nested_file(rig)
    create = f"CREATE TABLE t ({IN_CHDB}) ENGINE = MergeTree ORDER BY id {DURABLE}"
    ours, duck, frames, ch = Rowmill(rig), DuckDB(rig), polars.Polars(rig), ChDB(rig)
    ways: dict[Engine, Callable[[Path], Sample]] = {
        ours: partial(ours.load_file, FLAT, path),
        duck: partial(duck.execute, f"CREATE TABLE t AS FROM {_in_duckdb(path)} ORDER BY id"),
        frames: partial(frames.run, _load_nested_in_polars, path),
        ch: lambda to: ch.execute(to, create, f"INSERT INTO t SELECT * FROM {_in_chdb(path)}"),
    }

    def read(engine: Engine, store: Path) -> pl.LazyFrame:
        if engine is not ours:
            return engine.loaded(FLAT, store).unnest(*MEMBERS)
        decoded = (pl.col(parent).str.json_decode(_structure(parent, TYPES)) for parent in MEMBERS)
        return ours.read(store, "scan").with_columns(decoded).unnest(*MEMBERS)

    def run(load: Callable[[Path], Sample], store: Path) -> Sample:
        return load(fresh_folder(store))

    tools = [
        Contender(engine.name, partial(run, load, store), partial(read, engine, store))
        for engine, load in ways.items()
        if engine.name in ("rowmill", *rig.peers)
        for store in [engine.store_for(FLAT)]
    ]
    return Lineup(tools, FLAT.cells)


def _group_nested_in_polars(path: Path, output: Path) -> None:
    BY_COUNTRY.in_polars(FLAT, _scan_nested(path).unnest(*MEMBERS)).sink_csv(output)


def _group_nested(rig: Rig) -> Lineup:
    path = _nested_file(rig)
    members = ", ".join(f"{PATHS[name]} AS {name}" for name in (*BY_COUNTRY.by, "amount"))

    def sql(source: str) -> str:
        return BY_COUNTRY.sql(FLAT, f"(SELECT {members} FROM {source})", "")

    def without_parents(rows: Callable[[], pl.LazyFrame]) -> pl.LazyFrame:
        return rows().rename(partial(re.sub, rf"({'|'.join(MEMBERS)})\.", ""))

    words = ["group", str(path), "--by=buyer.country,buyer.device", "--agg=count,sum:sale.amount"]
    ours, *peers = _to_csv(
        rig,
        {
            "rowmill": partial(Rowmill(rig).print_csv, rig.work, words),
            "duckdb": partial(DuckDB(rig).query, None, sql(_in_duckdb(path))),
            "polars": partial(polars.Polars(rig).run, _group_nested_in_polars, path),
            "chdb": partial(ChDB(rig).query, None, sql(_in_chdb(path))),
        },
    )
    assert ours.answer
    ours = replace(ours, answer=partial(without_parents, ours.answer))
    return Lineup([ours, *peers], BY_COUNTRY.columns(FLAT))


CASES = [
    Case(
        "maps-group",
        "Beside a map: count and sum by country and device",
        partial(_group_maps, BY_COUNTRY),
        1,
        patience=2,
    ),
    Case(
        "maps-group-entry",
        "In a map: sum one entry by country",
        partial(_group_maps, ONE_TAG),
        1,
        patience=2,
    ),
    Case("nested-import", "Nested JSON: import", _import_nested, 1),
    Case("nested-group", "Nested JSON: count and sum by members, from the file", _group_nested, 1),
]
