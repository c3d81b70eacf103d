"""The group-by questions of H2O.ai's db-benchmark, https://github.com/h2oai/db-benchmark, on data
of the same distributions as its G1_1e7_1e2_0_0.

Questions 6, 8 and 9 need medians, ranks and correlations, which `group` lacks. It has no
arithmetic either, so for question 7 every tool gives the two extremes and not their difference.
"""

from functools import partial

from ..answers import Kind
from ..datasets import Dataset
from ..engines.grouping import Grouping
from ..race import Case
from . import lineups

K = 100
SMALL_GROUPS = f"greatest(total // {K}, 1)"

G1 = Dataset(
    "h2o",
    10_000_000,
    {
        "id1": (Kind.CATEGORY, f"printf('id%03d', 1 + pick(n, 'id1', {K}))"),
        "id2": (Kind.CATEGORY, f"printf('id%03d', 1 + pick(n, 'id2', {K}))"),
        "id3": (Kind.TEXT, f"printf('id%010d', 1 + pick(n, 'id3', {SMALL_GROUPS}))"),
        "id4": (Kind.INT, f"1 + pick(n, 'id4', {K})"),
        "id5": (Kind.INT, f"1 + pick(n, 'id5', {K})"),
        "id6": (Kind.INT, f"1 + pick(n, 'id6', {SMALL_GROUPS})"),
        "v1": (Kind.INT, "1 + pick(n, 'v1', 5)"),
        "v2": (Kind.INT, "1 + pick(n, 'v2', 15)"),
        "v3": (Kind.DOUBLE, "pick(n, 'v3', 100000001) * 0.000001"),
    },
    key="",
    timestamp=None,
    shuffled=False,
)
IDS = tuple(f"id{number}" for number in range(1, 7))
QUESTIONS = {
    1: ("Sum v1 by id1", Grouping(("id1",), ("sum:v1",))),
    2: ("Sum v1 by id1 and id2", Grouping(("id1", "id2"), ("sum:v1",))),
    3: ("Sum v1 and average v3 by id3", Grouping(("id3",), ("sum:v1", "avg:v3"))),
    4: ("Average v1 to v3 by id4", Grouping(("id4",), ("avg:v1", "avg:v2", "avg:v3"))),
    5: ("Sum v1 to v3 by id6", Grouping(("id6",), ("sum:v1", "sum:v2", "sum:v3"))),
    7: ("Largest v1 and least v2 by id3", Grouping(("id3",), ("max:v1", "min:v2"))),
    10: ("Sum v3 and count by id1 to id6", Grouping(IDS, ("sum:v3", "count"))),
}

CASES = [
    Case(f"h2o-q{number}", title, partial(lineups.grouping, G1, by), 1)
    for number, (title, by) in QUESTIONS.items()
]
