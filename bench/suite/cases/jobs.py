"""Import, derive, group and get: on the main table, within a memory budget, and on other shapes."""

from collections.abc import Mapping
from functools import partial

from ..datasets import GAPS, ORDERS, QUOTED, SORTED, TINY, URLS, VERSIONS, WIDE, Dataset
from ..engines.engine import Grouping
from ..race import Case, Timing
from . import lineups
from .lineups import BUDGET, BUDGET_MIB, peak_within

BY_COUNTRY = Grouping(("country", "device"))
BY_SHOP = Grouping(("shop",))


def _no_more_than_duckdb(ours: Timing, peers: Mapping[str, Timing]) -> dict[str, bool]:
    if not (duckdb := peers.get("duckdb")):
        return {}
    return {
        "DuckDB's memory": ours.peak_bytes <= duckdb.peak_bytes,
        "DuckDB's disk": (ours.last.disk_bytes or 0) <= (duckdb.last.disk_bytes or 0),
    }


MAIN = [
    Case(
        "import",
        "Import CSV, sorted by key, durable",
        partial(lineups.importing, ORDERS),
        4,
        _no_more_than_duckdb,
        patience=30,
    ),
    Case(
        "regex",
        "Regex over email into a stored column",
        partial(lineups.deriving, ORDERS),
        2.5,
        patience=15,
    ),
    Case(
        "group-country",
        "Count and sum by country and device",
        partial(lineups.grouping, ORDERS, BY_COUNTRY),
        2.5,
    ),
    Case(
        "group-shop",
        "Count and sum by shop, written as CSV",
        partial(lineups.grouping, ORDERS, BY_SHOP),
        2,
        patience=12,
    ),
    Case("get", "One get, whole process", partial(lineups.getting, ORDERS), 5),
    Case(
        "group-file",
        "Count and sum by country and device, straight from CSV",
        partial(lineups.grouping_file, ORDERS, BY_COUNTRY),
        1,
    ),
]

MEMORY = [
    Case(
        "import-in-budget",
        f"Import with {BUDGET}",
        partial(lineups.importing_in_budget, ORDERS),
        conditions=peak_within(BUDGET_MIB),
    ),
    Case(
        "group-shop-in-budget",
        f"Count and sum by shop with {BUDGET}",
        partial(lineups.grouping_in_budget, ORDERS, BY_SHOP),
        conditions=peak_within(BUDGET_MIB),
    ),
]


def _shape(title: str, dataset: Dataset, by: Grouping) -> list[Case]:
    return [
        Case(f"{dataset.name}-import", f"{title}: import", partial(lineups.importing, dataset), 1),
        Case(
            f"{dataset.name}-group",
            f"{title}: count and sum by {' and '.join(by.by)}",
            partial(lineups.grouping, dataset, by),
            1,
            patience=2,
        ),
    ]


SHAPES = [
    *_shape("URLs with a shared prefix", URLS, BY_SHOP),
    *_shape("Sorted input", SORTED, BY_COUNTRY),
    *_shape("Many versions of few keys", VERSIONS, BY_COUNTRY),
    Case(
        "versions-group-newest",
        "Many versions of few keys: count and sum the newest by country",
        partial(lineups.grouping, VERSIONS, Grouping(("country",), newest=True)),
        1,
        patience=2,
    ),
    *_shape("Quoted text", QUOTED, BY_SHOP),
    *_shape("Three values in ten missing", GAPS, BY_COUNTRY),
    *_shape("100 columns", WIDE, Grouping(("c0", "c48"), "c97")),
    *_shape("1,000 rows", TINY, BY_COUNTRY),
]
