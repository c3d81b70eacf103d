"""chDB (ClickHouse), on a MergeTree table."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import polars as pl

from .. import chdb_session
from ..answers import Columns, Kind
from ..datasets import LOG_AS_CSV, Dataset
from ..duckdb_cli import literal
from ..generate import input_pattern
from ..rig import Sample
from .engine import ANCHORED_REGEX, Engine
from .grouping import Condition, Grouping, where_clause

TYPES = {
    Kind.TEXT: "String",
    Kind.CATEGORY: "LowCardinality(String)",
    Kind.INT: "Int32",
    Kind.LONG: "Int64",
    Kind.DOUBLE: "Float64",
}
FORMATS = {"jsonl": "JSONEachRow", "avro": "Avro"}
DURABLE = "SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, old_parts_lifetime = 0"


def _declare(dataset: Dataset, columns: Columns) -> str:
    def type_of(name: str, kind: Kind) -> str:
        if dataset.has_gaps and name not in dataset.order:
            return re.sub("String|Int32|Int64|Float64", r"Nullable(\g<0>)", TYPES[kind])
        return TYPES[kind]

    return ", ".join(f"{name} {type_of(name, kind)}" for name, kind in columns.items())


class ChDB(Engine):
    name = "chdb"

    def execute(self, store: Path | None, *sql: str, time_opening: bool = False) -> Sample:
        limits = ("max_threads", "max_insert_threads", "max_parsing_threads")
        settings = ", ".join(f"{limit} = {self.rig.threads}" for limit in limits)
        settings += ", prefer_column_name_to_alias = 1, format_csv_null_representation = ''"
        statements = [f"SET {settings}", *sql]
        database = str(store or ":memory:")
        return self.rig.run_python(
            partial(chdb_session.execute, database, statements, time_opening)
        )

    def query(self, store: Path | None, sql: str, output: Path) -> Sample:
        return self.execute(store, _into(sql, output))

    def _select(self, dataset: Dataset) -> str:
        path = literal(input_pattern(self.rig, dataset))
        if dataset.format == "log":
            time = "parseDateTime(time || zone, '[%d/%b/%Y:%H:%i:%S%z]', 'UTC')"
            return (
                f"SELECT * EXCEPT (zone) REPLACE (toInt64({time}) * 1000 AS time) "
                f"FROM file({path}, CustomSeparated, '{_declare(dataset, LOG_AS_CSV)}') "
                "SETTINGS format_custom_field_delimiter = ' ', format_custom_escaping_rule = 'CSV'"
            )
        file_format = FORMATS.get(dataset.format, "CSVWithNames")
        return f"SELECT * FROM file({path}, {file_format}, '{_declare(dataset, dataset.columns)}')"

    def load(self, dataset: Dataset, store: Path) -> Sample:
        columns = dict(LOG_AS_CSV if dataset.format == "log" else {}) | dict(dataset.columns)
        columns.pop("zone", None)
        engine = f"ENGINE = MergeTree ORDER BY ({', '.join(dataset.order)}) {DURABLE}"
        create = f"CREATE TABLE t ({_declare(dataset, columns)}) {engine}"
        return self.execute(store, create, f"INSERT INTO t {self._select(dataset)}")

    def settle(self, store: Path) -> None:
        self.execute(store, "OPTIMIZE TABLE t FINAL SETTINGS optimize_skip_merged_partitions = 1")

    def derive(self, store: Path) -> Sample:
        # MATERIALIZE COLUMN would give the table's one part to one thread.
        columns = "position UInt32, domain String"
        domain = f"extract(email, {literal(ANCHORED_REGEX)})"
        return self.execute(
            store,
            f"CREATE TABLE derived ({columns}) ENGINE = MergeTree ORDER BY () {DURABLE}",
            f"INSERT INTO derived SELECT _part_offset, {domain} FROM t",
        )

    def group(self, dataset: Dataset, store: Path | None, by: Grouping, output: Path) -> Sample:
        source = "t" if store else f"({self._select(dataset)})"
        return self.query(store, by.sql(dataset, source, "argMax"), output)

    def scan(
        self, dataset: Dataset, store: Path, where: Sequence[Condition], output: Path
    ) -> Sample:
        sql = f"SELECT {', '.join(dataset.cells)} FROM t {where_clause(where)}"
        return self.query(store, sql, output)

    def get(self, dataset: Dataset, store: Path, key: str, output: Path) -> Sample:
        sql = f"SELECT {', '.join(dataset.cells)} FROM t WHERE {dataset.key} = {literal(key)}"
        return self.execute(store, _into(sql, output), time_opening=True)

    def _read(self, store: Path, sql: str) -> pl.LazyFrame:
        self.execute(store, _into(sql, self.scratch("parquet"), "Parquet"))
        return pl.scan_parquet(self.scratch("parquet"))

    def loaded(self, dataset: Dataset, store: Path) -> pl.LazyFrame:
        return self._read(store, "SELECT * FROM t")

    def derived(self, store: Path) -> pl.LazyFrame:
        rows = "(SELECT id, toUInt32(_part_offset) AS position FROM t) AS rows"
        return self._read(store, f"SELECT id, domain FROM {rows} JOIN derived USING position")


def _into(sql: str, output: Path, file_format: str = "CSVWithNames") -> str:
    return f"{sql} INTO OUTFILE {literal(output)} TRUNCATE FORMAT {file_format}"
