"""Data of other shapes than the main table, and other questions about that table."""

from functools import partial

from ..datasets import (
    GAPS,
    ORDERS,
    QUOTED,
    SKEWED,
    SORTED,
    SPARSE,
    TINY,
    UPDATES,
    URLS,
    VERSIONS,
    WIDE,
    Dataset,
)
from ..engines.grouping import Condition, Grouping
from ..race import Case
from . import lineups
from .jobs import BY_COUNTRY, BY_SHOP

NEWEST = Grouping(("country",), newest=True)
# Six runs of one size would be merged.
COMMITS = 5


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


CASES = [
    *_shape("URLs with a shared prefix", URLS, BY_SHOP),
    *_shape("Sorted input", SORTED, BY_COUNTRY),
    *_shape("Many versions of few keys", VERSIONS, BY_COUNTRY),
    Case(
        "versions-group-newest",
        "Many versions of few keys: count and sum the newest by country",
        partial(lineups.grouping, VERSIONS, NEWEST),
        1,
        patience=2,
    ),
    *_shape("Quoted text", QUOTED, BY_SHOP),
    *_shape("Three values in ten missing", GAPS, BY_COUNTRY),
    *_shape("100 columns", WIDE, Grouping(("c0", "c48"), ("count", "sum:c97"))),
    *_shape("1,000 rows", TINY, BY_COUNTRY),
    *_shape("Skewed keys", SKEWED, BY_SHOP),
    *_shape("100 sparse columns", SPARSE, Grouping(("c0",), ("count", "sum:c97"))),
    Case(
        "commits-group",
        "Five overlapping commits: count and sum by country and device",
        partial(lineups.grouping_commits, UPDATES, COMMITS, BY_COUNTRY),
        1,
        patience=2,
    ),
    Case(
        "commits-group-newest",
        "Five overlapping commits: count and sum the newest by country",
        partial(lineups.grouping_commits, UPDATES, COMMITS, NEWEST),
        1,
        patience=2,
    ),
]


def _group(name: str, title: str, by: Grouping) -> Case:
    return Case(name, title, partial(lineups.grouping, ORDERS, by), 1)


def _scan(name: str, title: str, *where: Condition) -> Case:
    return Case(name, title, partial(lineups.scanning, ORDERS, where), 1)


PHONES = Condition("device", "=", "phone")
QUERIES = [
    _group(
        "filter-group",
        "Count and sum an eighth of the rows by country",
        Grouping(("country",), where=(PHONES, Condition("amount", ">=", 500))),
    ),
    _scan("filter-some", "One row in 40, as CSV", PHONES, Condition("amount", "<", 100)),
    _scan("filter-few", "The rows of one shop, as CSV", Condition("shop", "=", "shop0000007")),
    _scan("export", "Every row, as CSV"),
    _group("composite", "Count and sum by shop and device", Grouping(("shop", "device"))),
    _group(
        "distinct-few", "Distinct quantities by country", Grouping(("country",), ("distinct:qty",))
    ),
    _group(
        "distinct-many", "Distinct shops by country", Grouping(("country",), ("distinct:shop",))
    ),
    _group(
        "distinct-by-many", "Distinct countries by shop", Grouping(("shop",), ("distinct:country",))
    ),
]
