"""Whether two tools gave the same rows, in any order."""

from collections.abc import Mapping
from enum import Enum
from pathlib import Path

import polars as pl

from .rig import Failure

TOLERANCE = 1e-11


class Kind(Enum):
    TEXT = "text"
    CATEGORY = "category"  # text with few distinct values, which peers are told
    INT = "int"  # of 32 bits, which peers are told
    LONG = "long"
    DOUBLE = "double"
    SUM = "sum"  # of doubles: its last bits depend on the order of addition


Columns = Mapping[str, Kind]
TYPES: dict[Kind, type[pl.DataType]] = {
    Kind.TEXT: pl.String,
    Kind.CATEGORY: pl.String,
    Kind.INT: pl.Int32,
    Kind.LONG: pl.Int64,
    Kind.DOUBLE: pl.Float64,
    Kind.SUM: pl.Float64,
}


def read_csv(path: Path) -> pl.LazyFrame:
    """As text, without the family in the names of columns."""
    rows = pl.scan_csv(path, infer_schema=False)
    return rows.select(pl.all().name.map(lambda name: name.rpartition(":")[2]))


def digest(rows: pl.LazyFrame, columns: Columns) -> pl.DataFrame:
    """For each row a 64-bit hash of its exact values, and its sums as they are; sorted."""
    typed = rows.select(pl.col(name).cast(TYPES[kind]) for name, kind in columns.items())
    sums = [name for name, kind in columns.items() if kind is Kind.SUM]
    hashed = typed.select(pl.struct(pl.exclude(sums)).hash().alias("hash"), *sums)
    return hashed.collect(engine="streaming").sort("hash")


def check_agreement(answers: Mapping[str, pl.LazyFrame], columns: Columns) -> int:
    """Compares each answer with the first. Returns the number of rows."""
    digests = {}
    for name, rows in answers.items():
        try:
            digests[name] = digest(rows, columns)
        except pl.exceptions.PolarsError as error:
            raise Failure(f"cannot read the answer of {name}: {error}") from error
    (first, ours), *others = digests.items()
    if ours.is_empty():
        raise Failure(f"{first} gave no rows")
    for name, theirs in others:
        if ours.height != theirs.height:
            raise Failure(f"{first} gave {ours.height:,} rows and {name} {theirs.height:,}")
        if not ours["hash"].equals(theirs["hash"]):
            raise Failure(f"the rows of {first} and {name} hold different values")
        for column in ours.columns[1:]:
            close = ours[column].is_close(theirs[column], rel_tol=TOLERANCE)
            if not close.fill_null(False).all():
                raise Failure(f"{first} and {name} differ in {column}")
    return int(ours.height)
