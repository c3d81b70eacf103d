"""The limits on Arrow's values, each at its value and just past it."""

import pyarrow as pa
import rowmill
from limits import KIB, MIB, RefusedError, limit


def stored(db, values):
    """The one value, as a get gives it."""
    with rowmill.open(db.folder) as store:
        try:
            store.import_(pa.table({"id": ["k"], "v": values}), table="t", key="id")
        except rowmill.Error as refusal:
            raise RefusedError(refusal) from refusal
        return store.table("t").get("k")["info:v"]


@limit(64, "more than 64 levels")
def test_nesting(db, n):
    kind, value = pa.int32(), 7
    for _ in range(n - 1):
        kind, value = pa.list_(kind), [value]
    assert stored(db, pa.array([value], kind)) == value


@limit(64 * MIB, "the limit of 64 MiB")
def test_value(db, n):
    assert len(stored(db, pa.array(["x" * n]))) == n


@limit(64 * KIB, "more than 64 KiB")
def test_ordered_dictionary(db, n):
    entry = "x" * (n - len('[""]'))
    assert stored(db, pa.DictionaryArray.from_arrays([0], [entry], ordered=True)) == entry
