"""Polars, on a Parquet file. The plain functions run in an interpreter of their own."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import polars as pl

from .. import answers
from ..answers import Columns, Kind
from ..datasets import LOG_AS_CSV, Dataset
from ..generate import input_pattern
from ..rig import Sample
from .engine import ANCHORED_REGEX, Engine
from .grouping import Condition, Grouping, filtered

Codec = Literal["lz4", "uncompressed"]
TYPES = answers.TYPES | {Kind.CATEGORY: pl.Categorical}


def _schema(columns: Columns) -> pl.Schema:
    return pl.Schema({name: TYPES[kind]() for name, kind in columns.items()})


def _scan(dataset: Dataset, path: Path) -> pl.LazyFrame:
    if dataset.format == "avro":
        return pl.read_avro(path).lazy().cast(_schema(dataset.columns))
    if dataset.format == "jsonl":
        return pl.scan_ndjson(path, schema=_schema(dataset.columns))
    if dataset.format == "log":
        fields = pl.scan_csv(path, separator=" ", has_header=False, schema=_schema(LOG_AS_CSV))
        times = pl.concat_str("time", "zone").str.to_datetime("[%d/%b/%Y:%H:%M:%S%z]")
        return fields.with_columns(times.dt.epoch("ms")).drop("zone")
    return pl.scan_csv(path, schema=_schema(dataset.columns))


def table(store: Path, name: str = "t") -> pl.LazyFrame:
    return pl.scan_parquet(store / f"{name}.parquet")


def write(rows: pl.LazyFrame, store: Path, name: str, codec: Codec) -> None:
    rows.sink_parquet(store / f"{name}.parquet", compression=codec, sync_on_close="all")


def _load(dataset: Dataset, path: Path, store: Path, codec: Codec) -> None:
    rows = _scan(dataset, path)
    write(rows.sort(dataset.order) if dataset.order else rows, store, "t", codec)


def _derive(column: pl.Expr, store: Path, codec: Codec) -> None:
    write(table(store).select(column), store, "derived", codec)


def _group(dataset: Dataset, source: Path, by: Grouping, output: Path) -> None:
    rows = table(source) if source.is_dir() else _scan(dataset, source)
    by.in_polars(dataset, rows).sink_csv(output)


def _filter(dataset: Dataset, store: Path, where: Sequence[Condition], output: Path) -> None:
    filtered(table(store), where).select(*dataset.cells).sink_csv(output)


def _get(dataset: Dataset, store: Path, key: str, output: Path) -> None:
    table(store).filter(pl.col(dataset.key) == key).select(*dataset.cells).sink_csv(output)


def _timed(work: Callable[..., None], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


class Polars(Engine):
    name = "polars"
    codec: Codec = "lz4"

    def run(self, work: Callable[..., None], *arguments: object) -> Sample:
        return self.rig.run_python(partial(_timed, work, *arguments))

    def load(self, dataset: Dataset, store: Path) -> Sample:
        return self.run(_load, dataset, input_pattern(self.rig, dataset), store, self.codec)

    def derive(self, store: Path) -> Sample:
        return self.store_column(pl.col("email").str.extract(ANCHORED_REGEX).alias("domain"), store)

    def store_column(self, column: pl.Expr, store: Path) -> Sample:
        return self.run(_derive, column, store, self.codec)

    def group(self, dataset: Dataset, store: Path | None, by: Grouping, output: Path) -> Sample:
        return self.run(_group, dataset, store or input_pattern(self.rig, dataset), by, output)

    def scan(
        self, dataset: Dataset, store: Path, where: Sequence[Condition], output: Path
    ) -> Sample:
        return self.run(_filter, dataset, store, where, output)

    def get(self, dataset: Dataset, store: Path, key: str, output: Path) -> Sample:
        return self.run(_get, dataset, store, key, output)

    def loaded(self, dataset: Dataset, store: Path) -> pl.LazyFrame:
        return table(store)

    def derived(self, store: Path) -> pl.LazyFrame:
        return pl.concat([table(store), table(store, "derived")], how="horizontal")


class UncompressedPolars(Polars):
    """Often a little quicker, for twice the disk."""

    name = "polars-raw"
    codec = "uncompressed"
