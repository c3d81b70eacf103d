"""Import, derive, group and get on the main table, also within a memory budget."""

from collections.abc import Mapping
from functools import partial

from ..datasets import ORDERS
from ..engines.grouping import Grouping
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
