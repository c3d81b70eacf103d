"""Every aggregate gives DuckDB's answer, over tables and over files."""

import duckdb
import pytest
from helpers import SETTINGS, Rowmill, assert_same, seeded, write_csv

COLUMNS = {
    "id": "VARCHAR",
    "few": "VARCHAR",
    "some": "VARCHAR",
    "many": "VARCHAR",
    "small": "BIGINT",
    "big": "BIGINT",
    "price": "DOUBLE",
    "flag": "BOOLEAN",
}
AGGREGATES = [
    "count",
    *(f"{kind}:{column}" for kind in ["sum", "avg"] for column in ["small", "big", "price"]),
    *(
        f"{kind}:{column}"
        for kind in ["count", "min", "max", "distinct"]
        for column in ["small", "price", "some"]
    ),
]


def random_record(rng, n):
    values = [
        rng.choice(["a", "B", "é", "a b", "ab"]),
        f"s{rng.randrange(700)}",
        f"https://example.org/a/long/shared/prefix/{rng.randrange(30_000)}",
        rng.randrange(-20, 20),
        rng.randrange(-(10**13), 10**13),
        rng.randrange(-10_000, 100_000) / 100,
        rng.choice(["true", "false"]),
    ]
    return [f"k{n}", *(None if rng.random() < 0.1 else value for value in values)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds in.csv, and the table t with the same records in three commits."""
    rng, path = seeded(), tmp_path_factory.mktemp("group")
    records = [random_record(rng, n) for n in range(70_000)]
    write_csv(path / "in.csv", COLUMNS, records)
    for n, part in enumerate([records[:60_000], records[60_000:69_900], records[69_900:]]):
        write_csv(path / f"part{n}.csv", COLUMNS, part)
        Rowmill(path).run("import", f"part{n}.csv", "--table=t", "--key=id")
    return path


def sql_of(aggregate):
    kind, _, column = aggregate.partition(":")
    if kind == "distinct":
        return f'count(DISTINCT "{column}")'
    return f'{kind}("{column}")' if column else "count(*)"


def duckdb_answer(path, by, aggregates, where="true"):
    keys = [f'"{column}"' for column in by]
    return duckdb.sql(
        f"SELECT {', '.join([*keys, *map(sql_of, aggregates)])} "
        f"FROM read_csv('{path}', header = true, columns = {COLUMNS}) WHERE {where} "
        + ("GROUP BY ALL ORDER BY ALL NULLS FIRST" if by else "")
    ).fetchall()


def assert_close(rows, expected):
    assert len(rows) == len(expected)
    for row, wanted in zip(rows, expected, strict=True):
        if (got := tuple(row.values())) != wanted:
            assert got == tuple(
                pytest.approx(v, rel=1e-11, abs=1e-9) if isinstance(v, float) else v for v in wanted
            )


def source_arguments(source):
    return ["t"] if source == "t" else [source, "--types=small:long,price:double,flag:boolean"]


@pytest.mark.parametrize("source", ["t", "in.csv"])
@pytest.mark.parametrize("by", ["", "few", "some", "many", "small", "price", "few,flag,small"])
def test_aggregates(folder, source, by):
    expected = duckdb_answer(folder / "in.csv", by.split(",") if by else [], AGGREGATES)
    job = ["group", *source_arguments(source), *([f"--by={by}"] if by else [])]
    for setting in SETTINGS:
        rows = Rowmill(folder, setting).rows(*job, f"--agg={','.join(AGGREGATES)}")
        assert_close(rows, expected)


@pytest.mark.parametrize("source", ["t", "in.csv"])
@pytest.mark.parametrize("by", ["few", "few,some", "many", "id"])
def test_count_and_sum_alone(folder, source, by):
    aggregates = ["count", "sum:price"]
    rows = Rowmill(folder).rows("group", source, f"--by={by}", f"--agg={','.join(aggregates)}")
    assert_close(rows, duckdb_answer(folder / "in.csv", by.split(","), aggregates))


@pytest.mark.parametrize("source", ["t", "in.csv"])
@pytest.mark.parametrize(
    "conditions, sql",
    [
        (["small >= 3", "price < 99.5"], "small >= 3 AND price < 99.5"),
        (["small > 2.5"], "small > 2.5"),
        (["small != 0"], "small != 0"),
        (["big <= -5000000"], "big <= -5000000"),
        (["few = a b"], "few = 'a b'"),
        (["some > s5", "flag = true"], "\"some\" > 's5' AND flag"),
        (["price is null", "many is not null"], "price IS NULL AND many IS NOT NULL"),
        (["id < k2"], "id < 'k2'"),
        (["small > 1000"], "false"),
    ],
)
def test_where(folder, source, conditions, sql):
    aggregates = ["count", "sum:big"]
    job = ["group", source, "--by=few", f"--agg={','.join(aggregates)}"]
    rows = Rowmill(folder).rows(*job, *(f"--where={condition}" for condition in conditions))
    assert_close(rows, duckdb_answer(folder / "in.csv", ["few"], aggregates, sql))


def test_spilling_changes_no_answer(tmp_path):
    rng, rowmill = seeded(), Rowmill(tmp_path, (["--memory=64M"], "avx512"))
    names = [rng.randbytes(60).hex() for _ in range(250_000)]
    records = [(f"k{n * 7919 % 400_000:06}", rng.choice(names), n) for n in range(400_000)]
    write_csv(tmp_path / "in.csv", ["id", "name", "n"], records)
    groups = {}
    for _, name, n in records:
        groups.setdefault(name, []).append(n)

    counters = rowmill.counters("import", "in.csv", "--table=t", "--key=id")
    assert counters["BYTES_SPILLED"] > 0
    lines = rowmill.run("scan", "t", "--format=csv").stdout.decode().splitlines()
    assert_same(lines[1:], [f"{key},{name},{n}" for key, name, n in sorted(records)])
    for source in ["t", "in.csv"]:
        job = ["group", source, "--by=name", "--agg=sum:n,distinct:n", "--output=out.csv"]
        assert rowmill.counters(*job)["BYTES_SPILLED"] > 0
        assert_same(
            (tmp_path / "out.csv").read_text().splitlines()[1:],
            [f"{name},{sum(ns)},{len(ns)}" for name, ns in sorted(groups.items())],
        )


def odd_key(rng):
    return rng.choice(
        ["", "shop", "sho", "shop\x01", "Shop123456", "shop12345678", "shopé", "x" * 90]
    )


LONG_PREFIX = "https://example.org/a/shared/prefix/of/nearly/all/the/keys/"
# Each gives the key of the nth of 300,000 records.
MANY_KEYS = {
    "ids": lambda rng, n: f"shop{rng.randrange(2_000_000)}",
    "a few others": lambda rng, n: f"shop{rng.randrange(10**7)}" if n % 9000 else odd_key(rng),
    "long prefix": lambda rng, n: (
        f"{LONG_PREFIX}{rng.randrange(10**7)}" if n % 50 else odd_key(rng)
    ),
    "long ids": lambda rng, n: (
        f"u{rng.randrange(10 ** rng.choice([6, 7, 8, 11]))}" if n % 9000 else odd_key(rng)
    ),
    "even ids": lambda rng, n: f"{rng.randrange(10**15):015}" if n % 3 else f"{n // 6:015}",
    "wide numbers": lambda rng, n: 2**56 + rng.randrange(2**20) * 2 ** rng.choice([0, 8, 16]),
    "then letters": lambda rng, n: f"k{rng.randrange(10**7):{'d' if n < 200_000 else 'X'}}",
    "then one key": lambda rng, n: f"shop{rng.randrange(10**7) if n < 70_000 else 7}",
    "numbers": lambda rng, n: rng.randrange(-300, 1 << 24) << (30 if n % 5000 == 0 else 0),
    "rising numbers": lambda rng, n: n * n // 1000,
}


@pytest.mark.parametrize("shape", MANY_KEYS)
def test_many_short_keys(tmp_path, shape):
    rng, groups = seeded(shape), {}
    records = [(MANY_KEYS[shape](rng, n), n) for n in range(300_000)]
    write_csv(tmp_path / "in.csv", ["key", "n"], records)
    for key, n in records:
        groups.setdefault(key, []).append(n)
    expected = [f"{key},{len(ns)},{sum(ns)},{ns[0]}" for key, ns in sorted(groups.items())]
    job = ["group", "in.csv", "--by=key", "--agg=count,sum:n,min:n", "--format=csv"]
    types = "--types=n:long" + ",key:long" * ("numbers" in shape)
    for setting in SETTINGS:
        lines = Rowmill(tmp_path, setting).run(*job, types).stdout.decode().split("\n")
        assert_same(lines[1:-1], expected)
