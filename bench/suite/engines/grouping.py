"""A question for `group`, and how it is put in SQL and to Polars."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from ..answers import Columns, Kind
from ..datasets import Dataset
from ..duckdb_cli import literal

COMPARISONS: dict[str, Callable[..., pl.Expr]] = {
    "=": operator.eq,
    "<": operator.lt,
    ">=": operator.ge,
}
IN_POLARS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "sum": pl.Expr.sum,
    "avg": pl.Expr.mean,
    "min": pl.Expr.min,
    "max": pl.Expr.max,
    "distinct": pl.Expr.n_unique,
}


@dataclass(frozen=True)
class Condition:
    column: str
    comparison: str
    value: str | int

    @property
    def sql(self) -> str:
        """`--where` takes the same text."""
        value = literal(self.value) if isinstance(self.value, str) else self.value
        return f"{self.column} {self.comparison} {value}"

    @property
    def expression(self) -> pl.Expr:
        return COMPARISONS[self.comparison](pl.col(self.column), self.value)


def where_clause(conditions: Sequence[Condition]) -> str:
    return f"WHERE {' AND '.join(each.sql for each in conditions)}" if conditions else ""


def filtered(rows: pl.LazyFrame, conditions: Sequence[Condition]) -> pl.LazyFrame:
    return rows.filter(each.expression for each in conditions) if conditions else rows


@dataclass(frozen=True)
class Grouping:
    by: tuple[str, ...]
    aggregates: tuple[str, ...] = ("count", "sum:amount")  # as --agg has them
    where: tuple[Condition, ...] = ()
    newest: bool = False  # of a dataset whose keys repeat: count only each key's newest record

    @property
    def _measures(self) -> list[tuple[str, str, str]]:
        """Each aggregate's name in the result, its function and its column."""
        return [(each.replace(":", "_"), *each.partition(":")[::2]) for each in self.aggregates]

    @property
    def _inputs(self) -> list[str]:
        return [*self.by, *(column for _, _, column in self._measures if column)]

    def columns(self, dataset: Dataset) -> Columns:
        def kind(function: str, column: str) -> Kind:
            if function in ("min", "max"):
                return dataset.columns[column]
            is_real = function == "sum" and dataset.columns[column] is Kind.DOUBLE
            return Kind.SUM if is_real or function == "avg" else Kind.LONG

        results = {name: kind(function, column) for name, function, column in self._measures}
        return dict.fromkeys(self.by, Kind.TEXT) | results

    def sql(self, dataset: Dataset, source: str, arg_max: str) -> str:
        by = ", ".join(self.by)
        if self.newest:
            values = ", ".join(
                f"{arg_max}({name}, {dataset.timestamp}) AS {name}" for name in self._inputs
            )
            source = f"(SELECT {values} FROM {source} GROUP BY {dataset.key})"
        aggregates = ", ".join(
            f"count(DISTINCT {column}) AS {name}"
            if function == "distinct"
            else f"{function}({column or '*'}) AS {name}"
            for name, function, column in self._measures
        )
        return f"SELECT {by}, {aggregates} FROM {source} {where_clause(self.where)} GROUP BY {by}"

    def in_polars(self, dataset: Dataset, rows: pl.LazyFrame) -> pl.LazyFrame:
        """For the newest records, `rows` must be in the dataset's order."""
        if self.newest:
            rows = rows.group_by(dataset.key).agg(pl.col(self._inputs).last())
        return (
            filtered(rows, self.where)
            .group_by(self.by)
            .agg(
                (IN_POLARS[function](pl.col(column)) if column else pl.len()).alias(name)
                for name, function, column in self._measures
            )
        )
