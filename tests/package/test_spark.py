"""Jobs from Python on executors, under the stand-in for Spark."""

import os
from pathlib import Path

import pytest
import rowmill

SPARK = {"engine": "spark", "master": "local[3]", "conf": {"spark.ui.enabled": False}}


@pytest.fixture
def orders(db, monkeypatch):
    stand_in = Path(os.environ["ROWMILL_SOURCE"], "tests/support/bin")
    monkeypatch.setenv("PATH", f"{stand_in}{os.pathsep}{os.environ['PATH']}")
    # The executors are not Python, and have the sanitizers built in.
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


def test_a_python_function_is_refused(orders):
    with pytest.raises(rowmill.Error, match="executors cannot call"):
        orders.produce(lambda shop: shop, to="copy", **SPARK)
