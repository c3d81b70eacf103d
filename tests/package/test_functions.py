"""Producers, mappers and reducers that are written in Python."""

import datetime as dt
import functools
import os
import signal
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import rowmill

COUNT = 70_000  # several blocks, and so several tasks


def load(db, count):
    rows = {
        "id": range(count),
        "n": [None if n % 10 == 3 else n for n in range(count)],
        "shop": [f"shop{n % 3}" for n in range(count)],
        "day": pa.array([n % 5 for n in range(count)], pa.date32()),
    }
    db.import_(pa.table(rows), table="t", key="id")
    return db.table("t")


@pytest.fixture
def table(db):
    return load(db, 20)


def derived(table, name="derived:out"):
    return pa.table(table.scan(["id", name]))[name]


def pairs(result):
    return [(row["key"], row["value"]) for row in result]


def test_a_producer_gets_the_columns_that_it_names(db):
    table = load(db, COUNT)
    result = table.produce(lambda shop, n: f"{shop}/{n}" if n != 4 else None, "derived:out")
    wanted = [f"shop{n % 3}/{None if n % 10 == 3 else n}" for n in range(COUNT)]
    assert derived(table).to_pylist() == [*wanted[:4], None, *wanted[5:]]
    assert (result.commit, result.counters["CELLS_WRITTEN"]) == (2, COUNT - 1)


@pytest.mark.parametrize("odd", ["", None, "é"])
def test_a_producer_gets_strings_that_do_not_repeat(db, odd):
    texts = [odd if n % 100 == 7 else f"text {n}" for n in range(3000)]
    db.import_(pa.table({"id": range(3000), "n": range(3000), "text": texts}), table="t", key="id")
    db.table("t").produce(lambda n, text: repr(text), "derived:out")
    assert derived(db.table("t")).to_pylist() == [repr(text) for text in texts]


def test_a_producer_may_keep_its_arguments(table):
    kept = []
    table.produce(lambda *given: kept.append(given), "a", columns=["id", "shop"], type="long")
    table.produce(functools.cache(lambda shop: shop * 2), "b", columns="shop")
    assert kept == [(n, f"shop{n % 3}") for n in range(20)]
    assert derived(table, "derived:b").to_pylist() == [f"shop{n % 3}" * 2 for n in range(20)]


def test_a_producers_type_is_declared_or_found(table):
    def annotated(id) -> float | None:
        return id

    table.produce(annotated, "a")
    table.produce(lambda id: id if id < 10 else 0.5, "b")
    table.produce(lambda id: {"ids": [id]}, "c")
    table.produce(lambda id: id, "d", type="int")
    table.produce(lambda row: ",".join(row), "e", columns="*")
    table.produce(lambda *all: str(all), "f", columns=["id", "n", "shop", "day", "n"])
    assert [str(derived(table, f"derived:{name}").type) for name in "abcd"] == [
        "double",
        "double",
        "extension<arrow.json>",
        "int32",
    ]
    row = table.get(3)
    assert row["derived:c"] == {"ids": [3]}
    assert row["derived:e"].startswith("id,info:shop,info:day")
    assert row["derived:f"] == "(3, None, 'shop0', '1970-01-04', None)"


def test_a_version_makes_runs_incremental(table):
    def double(n: int) -> int:
        seen.append(n)
        return 2 * n

    def visits(version):
        seen.clear()
        table.produce(double, "derived:out", version=version)
        return len(seen)

    seen = []
    assert (visits(1), visits(1)) == (18, 0)
    table.put(5, "n", 50)
    assert (visits(1), table.get(5)["derived:out"]) == (1, 100)
    assert (visits(2), visits(None), visits(None)) == (18, 18, 18)


def test_batch_producers(db):
    table = load(db, COUNT)
    ways = [
        lambda batch: pc.multiply(batch["n"], 2),
        lambda batch: pl.from_arrow(batch)["n"] * 2,
        lambda batch: batch["n"].to_numpy() * 2,
        lambda batch: [2 * n for n in batch["n"].to_pylist()],
    ]
    for number, way in enumerate(ways):
        table.produce(way, f"derived:c{number}", columns="n", batch=True)
        assert derived(table, f"derived:c{number}").equals(pc.multiply(derived(table, "info:n"), 2))
    table.produce(lambda batch: pc.day(batch["info:day"]), "derived:out", batch=True)
    assert table.get(7)["derived:out"] == 3
    with pytest.raises(rowmill.BadDataError, match="gave 1 values for a batch of"):
        table.produce(lambda batch: [1], "derived:out", batch=True)


def test_a_functions_exception_comes_through_with_its_row(db):
    table = load(db, COUNT)

    def fussy(n):
        return 1 // (n - 60_000)

    with pytest.raises(ZeroDivisionError) as caught:
        table.produce(fussy, "derived:out")
    assert caught.value.__notes__[0].endswith("fussy(), at row 60000")
    assert caught.traceback[-1].name == "fussy"
    with pytest.raises(KeyError) as caught:
        table.mapreduce(lambda shop: [(shop, 1)], lambda key, values: {}[key])
    assert "at key 'shop" in caught.value.__notes__[0]
    with pytest.raises(IndexError) as caught:
        db.mapreduce(pa.table({"word": ["a"]}), lambda word: word[5])
    assert caught.value.__notes__[0].endswith("at record {'word': 'a'}")
    with pytest.raises(TypeError, match="must yield"):
        table.mapreduce(lambda shop: (shop, 1))
    with pytest.raises(rowmill.BadDataError, match="at row 0.*long"):
        table.produce(lambda id: "text", "derived:out", type=int)
    assert len(list(table.log())) == 1


def test_word_count(db):
    def words(line) -> Iterator[tuple[str, int]]:
        for word in line.split():
            yield word, 1

    text = "".join(f"w{n % 101} w{n % 13} é\n" for n in range(40_000))
    Path("text").write_text(text)
    wanted = sorted(Counter(text.split()).items())
    total = lambda key, values: sum(values)  # noqa: E731
    assert pairs(db.mapreduce("text", words, "sum")) == wanted
    assert pairs(db.mapreduce("text", words, total, combiner=total)) == wanted


def test_types_of_pairs_are_found(db, table):
    def spread(key, values):
        values = list(values)
        yield key + 0.5, [min(values), max(values)]

    def mean(key, values):
        values = list(values)
        return sum(values) / len(values)

    assert pairs(table.mapreduce(lambda n: [(n % 2, n)], mean)) == [(0, 9.0), (1, 10.5)]
    assert pairs(table.mapreduce(lambda n: [(n % 2, n)], spread))[0] == (0.5, "[0,18]")
    assert pairs(table.mapreduce(lambda shop, n: [(n, shop)]))[3] == (None, "shop0")
    record = {"type": "record", "name": "R", "fields": [{"name": "n", "type": "long"}]}
    found = table.mapreduce(lambda n: [(n, {"n": n})], key_type=int, value_type=record)
    assert pairs(found)[1] == (1, {"n": 1})
    once = pa.table({"n": [1]}).to_reader()
    with pytest.raises(rowmill.InvalidError, match="key_type"):
        db.mapreduce(once, lambda n: [(n, n)])


def test_pairs_of_several_tasks_keep_their_order(db):
    table = load(db, COUNT)
    found = pa.table(table.mapreduce(lambda id: [(id, [id, "x" * 200])]))
    assert found["key"].to_pylist() == list(range(COUNT))


def test_batch_mappers_and_reducers(table):
    def by_day(batch):
        assert batch["day"][0].as_py() == dt.date(1970, 1, 1)
        return batch["day"], pc.fill_null(batch["n"], 0)

    total = lambda key, values: pc.sum(values)  # noqa: E731
    found = table.mapreduce(by_day, total, columns=["day", "n"], batch=["mapper", "reducer"])
    assert pairs(found)[3:] == [("1970-01-04", 26), ("1970-01-05", 46)]


def test_values_do_not_outlive_their_call(table):
    kept = []
    table.mapreduce(lambda shop: [(shop, 1)], lambda key, values: kept.append(values))
    with pytest.raises(RuntimeError, match="only until"):
        next(kept[0])


def test_a_function_may_use_the_store(table):
    table.produce(lambda id: table.get((id + 1) % 20)["info:shop"], "derived:out")
    assert table.get(0)["derived:out"] == "shop1"


def interrupt():
    os.kill(os.getpid(), signal.SIGINT)


def test_ctrl_c_stops_a_function(db):
    def slow(id):
        calls.append(id)
        if len(calls) == 3:
            interrupt()
        time.sleep(0.001)
        return "value"

    table, calls = load(db, COUNT), []
    with pytest.raises(KeyboardInterrupt):
        table.produce(slow, "derived:out")
    assert len(calls) < 1000
    assert len(list(table.log())) == 1
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_ctrl_c_stops_the_library(db):
    def batches():
        yield pa.record_batch({"id": [1]})
        interrupt()
        yield pa.record_batch({"id": [2]})

    def load():
        stream = pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches())
        db.import_(stream, table="t", key="id")

    with pytest.raises(KeyboardInterrupt):
        load()
    # With this handler the generator is not disturbed, so only the library can stop the job.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with pytest.raises(rowmill.CancelledError):
            load()
    finally:
        signal.signal(signal.SIGINT, before)
    assert db.tables() == []
