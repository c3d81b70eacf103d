"""Jobs from Python on executors, under the stand-in for Spark."""

import importlib
import os
import threading
from pathlib import Path

import pyarrow.compute
import pytest
import rowmill

SPARK = {"engine": "spark", "master": "local[3]", "conf": {"spark.ui.enabled": False}}


@pytest.fixture
def orders(db, monkeypatch):
    stand_in = Path(os.environ["ROWMILL_SOURCE"], "tests/support/bin")
    monkeypatch.setenv("PATH", f"{stand_in}{os.pathsep}{os.environ['PATH']}")
    # Executors that are not Python have the sanitizers built in.
    monkeypatch.setenv("STAND_IN_PRELOAD", os.environ.get("LD_PRELOAD", ""))
    monkeypatch.delenv("LD_PRELOAD", raising=False)
    Path("a.csv").write_text("id,shop\n" + "".join(f"u{i},s{i % 3}\n" for i in range(60000)))
    result = db.import_("a.csv", "orders", key="id", **SPARK)
    assert result.counters["RECORDS_STORED"] == 60000 and result.counters["SPARK_TASKS"] > 1
    return db.table("orders")


def test_rows_come_back_as_arrow(db, orders):
    rows = db.group(orders, by="shop", agg="count", **SPARK)
    assert list(rows) == [{"shop": f"s{n}", "count": 20000} for n in range(3)]
    module = Path(os.environ["ROWMILL_SOURCE"], "examples/count_by.c")
    pairs = db.mapreduce(orders, module, settings={"column": "shop"}, **SPARK).to_arrow()
    assert pairs.to_pylist()[:2] == [{"key": "s0", "value": 1}, {"key": "s1", "value": 1}]
    assert pairs.num_rows == 60000


def test_functions_run_on_executors(db, orders):
    suffix, command = "!", os.getpid()

    def shout(shop):
        return shop.upper() + suffix if os.getpid() != command else None

    result = orders.produce(shout, to="loud", type=str, **SPARK)
    assert result.counters["PRODUCER_ROWS_PROCESSED"] == 60000
    pairs = db.mapreduce(orders, lambda loud: [(loud, 1)], lambda key, values: sum(values), **SPARK)
    assert list(pairs) == [{"key": f"S{n}!", "value": 20000} for n in range(3)]


def test_batches_and_guessed_types(db, orders):
    def halves(batch):
        return pyarrow.compute.utf8_length(batch["id"]), pyarrow.array([0.5] * len(batch))

    job = {"mapper": halves, "reducer": lambda key, values: sum(values)}
    near = list(db.mapreduce(orders, **job, columns="id", batch=True))
    assert list(db.mapreduce(orders, **job, columns="id", batch=True, **SPARK)) == near
    assert near[0] == {"key": 2, "value": 5.0}


def test_own_modules_go_along_as_they_are_now(orders, monkeypatch):
    Path("rules.py").write_text(
        "print('imported')\nMARK = 'old'\ndef mark(shop) -> str:\n    return MARK + shop\n"
    )
    monkeypatch.syspath_prepend(os.getcwd())
    rules = importlib.import_module("rules")
    rules.MARK = "new "
    orders.produce(rules.mark, to="marked", **SPARK)
    assert orders.get("u4")["derived:marked"] == "new s1"


class Refusal(Exception):
    pass


def test_an_exception_comes_back(orders):
    def picky(id) -> str:
        if id == "u777":
            raise Refusal("not this one")
        return id

    with pytest.raises(Refusal, match="not this one") as caught:
        orders.produce(picky, to="copy", **SPARK)
    assert "at row 'u777'" in caught.value.__notes__[0]
    assert "in picky" in str(caught.value.__cause__)
    assert len(list(orders.log())) == 1


def test_what_cannot_be_sent_is_named(orders):
    lock = threading.Lock()
    with pytest.raises(rowmill.InvalidError, match="cannot be sent to executors.*lock"):
        orders.produce(lambda shop: str(lock), to="copy", **SPARK)
