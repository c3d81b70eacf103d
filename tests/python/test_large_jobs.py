"""Jobs whose input is large enough for many tasks, full hash tables and spills."""

import collections
import json

import pytest
from helpers import Rowmill, assert_same, seeded, write_csv

HOT_KEY = r"""
#include <rowmill/module.h>

/* Each line is a number, and yields that number in 50 long values. */
static rowmill_status map(rowmill_task *task)
{
    char padding[1000] = {0};
    int64_t n;

    rowmill_get_long(task, 0, &n);
    memcpy(padding, &n, sizeof n);
    for (int copy = 0; copy < 50; copy++)
        rowmill_emit(task, rowmill_string(n % 10 ? "hot" : n % 20 ? "cool" : "warm"),
                     rowmill_text(ROWMILL_BYTES, padding, sizeof padding));
    return ROWMILL_OK;
}

static rowmill_status reduce(rowmill_task *task)
{
    const int64_t most = rowmill_setting_long(task, "most", INT64_MAX);
    int64_t count = 0, total = 0, before = 0, n;

    for (rowmill_value value; count < most && rowmill_next_value(task, &value); before = n) {
        memcpy(&n, value.text.data, sizeof n);
        if (n < before)
            return rowmill_fail(task, "values are out of order");
        count++;
        total += n;
    }
    return rowmill_emit(task, task->key, rowmill_record(rowmill_long(count), rowmill_long(total)));
}

ROWMILL_MODULE({ROWMILL_MAPPER, .value_schema = "bytes", .run = map},
               {ROWMILL_REDUCER, .value_schema = "json", .run = reduce});
"""


@pytest.mark.parametrize("most", [10**9, 70])
def test_a_key_with_more_values_than_memory_holds(tmp_path, most):
    (tmp_path / "hot.c").write_text(HOT_KEY)
    (tmp_path / "numbers.txt").write_text("".join(f"{n}\n" for n in range(5000)))
    call = ["mapreduce", "numbers.txt", "--mapper=hot.c", "--reducer=hot.c", f"-Dmost={most}"]

    stats = Rowmill(tmp_path).stats_alone(*call, "--memory=96M", "--output=out.jsonl")

    values = collections.defaultdict(list)
    for n in range(5000):
        values["hot" if n % 10 else "cool" if n % 20 else "warm"] += [n] * 50
    assert [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()] == [
        {"key": key, "value": [len(values[key][:most]), sum(values[key][:most])]}
        for key in sorted(values)
    ]
    assert stats["counters"]["BYTES_SPILLED"] > 200_000_000
    assert stats["peak_memory_bytes"] < 96 << 20


def test_many_skewed_keys_and_then_others(tmp_path):
    random = seeded()
    keys = [f"k{int(4_000_000 ** random.random())}" for _ in range(700_000)]
    keys += [f"a rather long key {random.randrange(50_000)}" for _ in range(300_000)]
    (tmp_path / "keys.csv").write_text("key,n\n" + "".join(f"{key},2\n" for key in keys))
    options = ["--by=key", "--agg=count,sum:n", "--memory=64M", "--format=csv"]

    lines = Rowmill(tmp_path).run("group", "keys.csv", *options).stdout.decode().splitlines()

    counts = sorted(collections.Counter(keys).items())
    assert_same(lines[1:], [f"{key},{count},{2 * count}" for key, count in counts])


def test_extremes_of_skewed_keys(tmp_path):
    """A frequent key gets its group before any of its rows, and may then never come again."""
    random = seeded()
    rows = [
        (f"k{int(4_000_000 ** random.random())}", random.randrange(999)) for _ in range(900_000)
    ]
    write_csv(tmp_path / "keys.csv", ["key", "n", "text"], ((k, n, f"t{n:03}") for k, n in rows))
    options = ["--by=key", "--agg=count,min:n,max:text", "--memory=64M", "--format=csv"]

    lines = Rowmill(tmp_path).run("group", "keys.csv", *options).stdout.decode().splitlines()

    groups = collections.defaultdict(list)
    for key, n in rows:
        groups[key].append(n)
    expected = [f"{k},{len(ns)},{min(ns)},t{max(ns):03}" for k, ns in sorted(groups.items())]
    assert_same(lines[1:], expected)


def test_reruns_visit_the_changed_rows_of_many_blocks(tmp_path):
    random, rowmill = seeded(), Rowmill(tmp_path)
    produce = ["produce", "t", "--producer=regex", "--from=mail", "--to=host", "--regex=.*@(.*)"]
    mails = {}

    def load(name, count):
        changed = {
            f"u{n:06}": random.choice(["a@x.org", f"b@{n}.net", "no address", ""])
            for n in random.sample(range(160_000), count)
        }
        write_csv(tmp_path / name, ["id", "mail"], changed.items())
        rowmill.run("import", name, "--table=t", "--key=id")
        mails.update(changed)
        return sum(map(bool, changed.values()))

    for step, count in enumerate([150_000, 40, 30_000, 900]):
        visits = load(f"{step}.csv", count)
        if step == 3:
            rowmill.run("compact", "t")
        assert rowmill.counters(*produce)["PRODUCER_ROWS_PROCESSED"] == visits
        found = rowmill.run("scan", "t", "--columns=host", "--format=csv").stdout.decode()
        hosts = [f"{key},{mail[2:]}" for key, mail in sorted(mails.items()) if "@" in mail]
        assert_same(found.splitlines()[1:], hosts)
