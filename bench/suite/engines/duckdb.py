"""DuckDB's native command, on a database file of its own format."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ..answers import Columns, Kind
from ..datasets import LOG_AS_CSV, Dataset
from ..duckdb_cli import duckdb, literal
from ..generate import input_pattern
from ..rig import Sample
from .engine import ANCHORED_REGEX, Engine
from .grouping import Condition, Grouping, where_clause

TYPES = {
    Kind.TEXT: "VARCHAR",
    Kind.CATEGORY: "VARCHAR",
    Kind.INT: "INTEGER",
    Kind.LONG: "BIGINT",
    Kind.DOUBLE: "DOUBLE",
}


def _declare(columns: Columns) -> str:
    return f"columns = { ({name: TYPES[kind] for name, kind in columns.items()}) }"


class DuckDB(Engine):
    name = "duckdb"
    unreadable = {"avro": "it reads Avro only with an extension that must be downloaded"}

    def source(self, dataset: Dataset) -> str:
        path = literal(input_pattern(self.rig, dataset))
        if dataset.format == "jsonl":
            return f"read_ndjson({path}, {_declare(dataset.columns)})"
        csv = f"""{path}, auto_detect = false, quote = '"', escape = '"'"""
        if dataset.format == "log":
            time = "epoch_ms(strptime(time || zone, '[%d/%b/%Y:%H:%M:%S%z]')) AS time"
            fields = f"read_csv({csv}, delim = ' ', header = false, {_declare(LOG_AS_CSV)})"
            return f"(SELECT * EXCLUDE (zone) REPLACE ({time}) FROM {fields})"
        return f"read_csv({csv}, header = true, {_declare(dataset.columns)})"

    def execute(self, sql: str, store: Path) -> Sample:
        return duckdb(self.rig, sql, store / "db")

    def query(self, store: Path | None, sql: str, output: Path) -> Sample:
        database: list[str | Path] = ["-readonly", store / "db"] if store else []
        return duckdb(self.rig, f"COPY ({sql}) TO {literal(output)}", *database)

    def load(self, dataset: Dataset, store: Path) -> Sample:
        order = f"ORDER BY {', '.join(dataset.order)}" if dataset.order else ""
        return self.execute(f"CREATE TABLE t AS FROM {self.source(dataset)} {order}", store)

    def derive(self, store: Path) -> Sample:
        return self.store_column(
            f"regexp_extract(email, {literal(ANCHORED_REGEX)}, 1) AS domain", store
        )

    def store_column(self, column: str, store: Path) -> Sample:
        # A table of the new column alone, in the same order, is quicker than an UPDATE.
        return self.execute(f"CREATE TABLE derived AS SELECT {column} FROM t", store)

    def group(self, dataset: Dataset, store: Path | None, by: Grouping, output: Path) -> Sample:
        source = "t" if store else self.source(dataset)
        return self.query(store, by.sql(dataset, source, "arg_max"), output)

    def scan(
        self, dataset: Dataset, store: Path, where: Sequence[Condition], output: Path
    ) -> Sample:
        sql = f"SELECT {', '.join(dataset.cells)} FROM t {where_clause(where)}"
        return self.query(store, sql, output)

    def get(self, dataset: Dataset, store: Path, key: str, output: Path) -> Sample:
        sql = f"SELECT {', '.join(dataset.cells)} FROM t WHERE {dataset.key} = {literal(key)}"
        return self.query(store, sql, output)

    def read(self, store: Path, sql: str) -> pl.LazyFrame:
        self.query(store, sql, self.scratch("parquet"))
        return pl.scan_parquet(self.scratch("parquet"))

    def loaded(self, dataset: Dataset, store: Path) -> pl.LazyFrame:
        return self.read(store, "FROM t")

    def derived(self, store: Path) -> pl.LazyFrame:
        return self.read(store, "SELECT id, derived.* FROM t POSITIONAL JOIN derived")
