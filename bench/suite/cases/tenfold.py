"""Ten times the main table within a budget, against the main table within the same."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from ..answers import Kind
from ..datasets import ORDERS, Dataset
from ..engines.engine import ANCHORED_REGEX
from ..engines.rowmill import Rowmill
from ..generate import records
from ..race import Case, Contender, Lineup, Timing
from ..rig import Rig
from .jobs import BY_COUNTRY, BY_SHOP
from .lineups import grouper, importer, input_note, on_copy, peak_within

TENFOLD = replace(ORDERS, rows=10 * ORDERS.rows, name="tenfold")
BUDGET_MIB = 1024
MOST_SLOWDOWN = 13
SMALL = "a tenth"
DOMAINS = {"domain": Kind.TEXT, "count": Kind.LONG}


def _conditions(ours: Timing, peers: Mapping[str, Timing]) -> dict[str, bool]:
    in_time = ours.seconds <= MOST_SLOWDOWN * peers[SMALL].seconds
    return {f"{MOST_SLOWDOWN} times a tenth": in_time, **peak_within(BUDGET_MIB)(ours, peers)}


def _pair(rig: Rig, make: Callable[[Rowmill, Dataset], Contender]) -> list[Contender]:
    rowmill = Rowmill(rig, f"--memory={BUDGET_MIB}M")
    return [make(rowmill, TENFOLD), replace(make(rowmill, ORDERS), name=SMALL, answer=None)]


def count_domains(rig: Rig, store: Path) -> pl.LazyFrame:
    return Rowmill(rig).read(store, "group", "--max-versions=1", "--by=domain")


def importing(rig: Rig) -> Lineup:
    def make(rowmill: Rowmill, dataset: Dataset) -> Contender:
        store = rowmill.store_for(dataset)
        by = (f"--by={','.join(BY_COUNTRY.by)}", "--agg=count,sum:amount", "--max-versions=1")
        answer = partial(rowmill.read, store, "group", *by)
        return replace(importer(rowmill, dataset, store), answer=answer)

    totals = BY_COUNTRY.in_polars(TENFOLD, records(rig, TENFOLD))
    return Lineup(_pair(rig, make), BY_COUNTRY.columns(TENFOLD), totals, [input_note(rig, TENFOLD)])


def deriving(rig: Rig) -> Lineup:
    def make(rowmill: Rowmill, dataset: Dataset) -> Contender:
        store = rowmill.table_of(dataset)
        derive = on_copy(dataset.name, store, rowmill.derive, partial(count_domains, rig))
        return replace(derive, name=rowmill.name)

    domain = pl.col("email").str.extract(ANCHORED_REGEX).alias("domain")
    return Lineup(_pair(rig, make), DOMAINS, records(rig, TENFOLD).group_by(domain).len("count"))


def grouping(rig: Rig) -> Lineup:
    def make(rowmill: Rowmill, dataset: Dataset) -> Contender:
        return grouper(rowmill, dataset, rowmill.table_of(dataset), BY_SHOP)

    totals = BY_SHOP.in_polars(TENFOLD, records(rig, TENFOLD))
    return Lineup(_pair(rig, make), BY_SHOP.columns(TENFOLD), totals)


CASES = [
    Case(f"tenfold-{name}", f"{title} ten times the rows in 1 GiB", lineup, conditions=_conditions)
    for name, title, lineup in [
        ("import", "Import", importing),
        ("regex", "Regex over", deriving),
        ("group", "Group by shop", grouping),
    ]
]
