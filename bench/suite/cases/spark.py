"""Rowmill on Spark against Spark SQL with Parquet, on one cluster of two workers."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from ..answers import Kind, read_csv
from ..datasets import ORDERS, Dataset
from ..duckdb_cli import duckdb, literal
from ..engines.engine import ANCHORED_REGEX
from ..engines.rowmill import Rowmill
from ..generate import input_path, kept
from ..race import Case, Contender, Lineup
from ..rig import BENCH, Rig, Sample, fresh_folder
from .jobs import BY_SHOP
from .lineups import input_note, on_copy, to_csv
from .tenfold import DOMAINS, TENFOLD, count_domains

sys.path.append(str(BENCH.parent / "scripts"))
from local_spark import Spark, start_spark  # noqa: E402

# For both. Spark SQL is slow in less memory, and its pages would only cost time.
SETTINGS = ["--conf", "spark.executor.memory=4g", "--conf", "spark.ui.enabled=false"]
TYPES = {Kind.LONG: "BIGINT", Kind.DOUBLE: "DOUBLE"}


def on_cluster(rig: Rig, work: Callable[[Spark], Sample]) -> Sample:
    """The servers start before the clock does, and the application after it."""
    before = dict(os.environ)
    with start_spark(fresh_folder(rig.work / "spark")) as spark:
        os.environ.update(spark.env, PYTHONWARNINGS="ignore")
        try:
            return work(spark)
        finally:
            os.environ.clear()
            os.environ.update(before)


def ours(rig: Rig, work: Callable[[Rowmill], Sample]) -> Sample:
    return on_cluster(
        rig, lambda spark: work(Rowmill(rig, "--engine=spark", f"--master={spark.url}", *SETTINGS))
    )


def sql(rig: Rig, statements: list[str], file_format: str, output: Path) -> Sample:
    def submit(spark: Spark) -> Sample:
        script = str(BENCH / "suite/spark_sql.py")
        words = ["--master", spark.url, *SETTINGS, script, *statements, file_format]
        return rig.run(spark.programs / "spark-submit", *words, fresh_folder(output) / "result")

    return on_cluster(rig, submit)


def peer(rig: Rig, statements: list[str], file_format: str) -> Contender:
    output = rig.work / "spark-sql"
    files = output / f"result/*.{file_format}"
    read = read_csv if file_format == "csv" else pl.scan_parquet
    run = partial(sql, rig, statements, file_format, output)
    return Contender("spark-sql", run, lambda: read(files), once=True)


def parquet_of(rig: Rig, dataset: Dataset) -> str:
    """The peer's table. DuckDB writes it, as Spark would take many minutes."""

    def write(path: Path) -> None:
        duckdb(rig, f"COPY (FROM {literal(input_path(rig, dataset))}) TO {literal(path)}")

    stem = f"{dataset.name}-{rig.scaled(dataset.rows)}"
    return f"parquet.`{kept(rig, stem, str(dataset), 'parquet', write)}`"


def starting(rig: Rig) -> Lineup:
    source = input_path(rig, tiny := replace(ORDERS, name="tiny", rows=1000))
    view = f"CREATE TEMPORARY VIEW t USING csv OPTIONS (path {literal(source)}, header true)"
    query = "SELECT shop, count(*) AS count, sum(amount) AS sum_amount FROM t GROUP BY shop"

    def group(output: Path) -> Sample:
        return ours(rig, lambda rowmill: rowmill.group(tiny, None, BY_SHOP, output))

    first = replace(to_csv("rowmill", rig.work / "rowmill.csv", group), once=True)
    return Lineup([first, peer(rig, [view, query], "csv")], BY_SHOP.columns(ORDERS))


def importing(dataset: Dataset, rig: Rig) -> Lineup:
    store = rig.work / "on-spark"
    fields = ", ".join(
        f"{name} {TYPES.get(kind, 'STRING')}" for name, kind in dataset.columns.items()
    )
    options = f"path {literal(input_path(rig, dataset))}, header true"
    view = f"CREATE TEMPORARY VIEW t ({fields}) USING csv OPTIONS ({options})"
    first = Contender(
        "rowmill",
        lambda: ours(rig, lambda rowmill: rowmill.load(dataset, fresh_folder(store))),
        partial(Rowmill(rig).loaded, dataset, store),
        once=True,
    )
    second = peer(rig, [view, f"SELECT * FROM t ORDER BY {dataset.key}"], "parquet")
    return Lineup([first, second], dataset.columns, notes=[input_note(rig, dataset)])


def deriving(dataset: Dataset, rig: Rig) -> Lineup:

    def derive(store: Path) -> Sample:
        return ours(rig, lambda rowmill: rowmill.derive(store))

    counts = partial(count_domains, rig)
    first = replace(on_copy("rowmill", Rowmill(rig).table_of(dataset), derive, counts), once=True)
    query = f"SELECT regexp_extract(email, '{ANCHORED_REGEX}') AS domain FROM "
    second = peer(rig, [query + parquet_of(rig, dataset)], "parquet")
    rows = second.answer or pl.LazyFrame
    second = replace(second, answer=lambda: rows().group_by("domain").len("count"))
    return Lineup([first, second], DOMAINS)


def grouping(dataset: Dataset, rig: Rig) -> Lineup:
    store = Rowmill(rig).table_of(dataset)

    def group(output: Path) -> Sample:
        return ours(rig, lambda rowmill: rowmill.group(dataset, store, BY_SHOP, output))

    first = replace(to_csv("rowmill", rig.work / "rowmill.csv", group), once=True)
    query = BY_SHOP.sql(dataset, parquet_of(rig, dataset), "max_by")
    return Lineup([first, peer(rig, [query], "csv")], BY_SHOP.columns(ORDERS))


def shuffling(rig: Rig) -> Lineup:
    def submit(route: str, spark: Spark) -> Sample:
        words = ["--master", spark.url, *SETTINGS, str(BENCH / "suite/spark_shuffle.py"), route]
        blocks, folder = str(rig.scaled(1024)), fresh_folder(rig.work / "blocks")
        return rig.run_self_timed(spark.programs / "spark-submit", *words, blocks, folder)

    routes = [
        Contender(route, partial(on_cluster, rig, partial(submit, route)), None, once=True)
        for route in ("files", "pyspark")
    ]
    return Lineup(routes, {})


CASES = [
    Case("spark-shuffle", "On Spark: 512 MiB through files, against Spark's shuffle", shuffling),
    Case("spark-start", "On Spark: group 1,000 records, which is all start-up", starting),
    Case("spark-import", "On Spark: import CSV, sorted by key", partial(importing, ORDERS), 3),
    Case("spark-regex", "On Spark: regex over ten times the rows", partial(deriving, TENFOLD), 2),
    Case("spark-group", "On Spark: ten times the rows by shop", partial(grouping, TENFOLD), 2),
]
