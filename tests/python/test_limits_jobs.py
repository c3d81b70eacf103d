"""The limits on jobs and windows, each at its value and just past it."""

import os
import shutil
from datetime import date, timedelta
from pathlib import Path

import pytest
import warcs
from limits import KIB, MIB, Trial, limit, listed

TESTS = Path(__file__).resolve().parent.parent
EXTREMES = TESTS / "modules/extremes.c"


def one_record(db):
    return db.write("in.csv", "v\n7\n")


def map_extreme(db, way, n, *options):
    arguments = one_record(db), f"--mapper={EXTREMES}", f"-Dway={way}", f"-Dn={n}", *options
    return db.rows("mapreduce", *arguments)


@limit(64, "at least 64M", past=63)
def test_least_memory(db, n):
    assert db.count(one_record(db), f"--memory={n}M") == 1


@limit(1024, "1024")
def test_threads(db, n):
    path = db.write("in.csv", "k\n", listed("#", 100000, "\n"))
    db.run("import", path, "--table=t", "--key=k", f"--threads={n}", "--memory=64G")
    assert db.count("t", f"--threads={n}", "--memory=64G") == 100000


@limit(120, "120 counters")
def test_counters(db, n):
    counters = db.counters(
        "mapreduce", one_record(db), f"--mapper={EXTREMES}", "-Dway=counters", f"-Dn={n}"
    )
    assert counters[f"C{n - 1}"] == counters["RECORDS_READ"] == 1


@limit(95, "95")
def test_counter_name(db, n):
    counters = db.counters(
        "mapreduce", one_record(db), f"--mapper={EXTREMES}", "-Dway=name", f"-Dn={n}"
    )
    assert counters["x" * n] == 1


@limit(256 * MIB, "the limit of 256 MiB", costly=True)
def test_key_of_pair(db, n):
    assert len(map_extreme(db, "key", n, "--reducer=identity")[0]["key"]) == n


@limit(256 * MIB, "the limit of 256 MiB", costly=True)
def test_value_of_pair(db, n):
    assert len(map_extreme(db, "value", n, "--reducer=identity")[0]["value"]) == n


@limit(256, "more than 256 levels")
def test_nesting_of_values(db, n):
    assert map_extreme(db, "lists", n)[0]["value"] == "[" * n + "]" * n


@limit(256 * MIB, "the limit is 256 MiB", costly=True)
def test_value_that_is_put(db, n):
    db.load(one_record(db))
    db.run("produce", "t", f"--producer={EXTREMES}", f"-Dn={n}")
    db.run("compact", "t")
    assert len(db.rows("scan", "t")[0]["info:long"]) == n


@limit(2047, "2 GiB", costly=True)
def test_output_of_one_batch(db, n):
    db.load(db.write("in.csv", "v\n", listed("#", n, "\n")))
    db.run("produce", "t", f"--producer={EXTREMES}", f"-Dn={MIB}")
    assert db.rows("group", "t", "--agg=count:long") == [{"count_long": n}]


@limit(256 * MIB, "more than 256 MiB", costly=True)
def test_line_of_a_command(db, n):
    command = f"--mapper-cmd=cat >/dev/null; head -c {n} /dev/zero | tr '\\0' x"
    assert len(db.rows("mapreduce", one_record(db), command, "--protocol=tab")[0]["key"]) == n


def bind(db, stores, size=0):
    text = listed('<store name="s#" class="EmptyKeyValueStore"/>', stores, "")
    path = db.write("stores.xml", f"<stores>{text}</stores>".ljust(size, "\n"))
    assert len(map_extreme(db, "key", 1, f"--kvstores={path}")) == 1


@limit(1000, "more than 1000 stores")
def test_stores(db, n):
    bind(db, n)


@limit(16 * MIB, "the limit of 16 MiB")
def test_bindings_size(db, n):
    bind(db, 1, n)


@limit(10000, "10000", costly=True)
def test_part_files(db, n):
    map_extreme(db, "key", 1, "--reducer=identity", "--output=out", "--format=text", f"--parts={n}")
    assert len(list(db.folder.glob("out/part-*"))) == n


@limit(29, "too much backtracking", past=36)
def test_regex_backtracking(db, n):
    db.load(db.write("in.csv", "v\n", "a" * n, "cb\n"))
    db.run("produce", "t", "--producer=regex", "--from=v", "--to=info:w", "--regex=((?:a|aa)+b|.*)")
    assert db.rows("scan", "t")[0]["info:w"] == "a" * n + "cb"


@limit(180000, "8 MiB of stack", past=240000)
def test_regex_stack(db, n):
    db.load(db.write("in.csv", "v\n", "a" * n, "\n"))
    db.run("produce", "t", "--producer=regex", "--from=v", "--to=info:w", "--regex=(?:(a)|bc)*")
    assert db.rows("scan", "t")[0]["info:w"] == "a"


@limit(1024, "more than 1024 processes", costly=True)
def test_processes(db, n):
    db.write("in.warc", warcs.response("http://example.org/", b"page"))
    step = "<standardProcess><id>p#</id><class>mime-stats</class>"
    step += "<output>out/#.csv</output></standardProcess>"
    plan = f"<offlineConfiguration><processes>{listed(step, n)}</processes></offlineConfiguration>"
    db.write("plan.xml", plan.replace(",", ""))
    (db.folder / "out").mkdir()
    db.run("run", "--config-file=plan.xml", "--input=in.warc")
    assert len(os.listdir(db.folder / "out")) == n


def window(db, day, *options):
    db.write(f"in/{day}/a.csv", "v\n7\n")
    return db.rows("window", "in", "--output=out", "--by=v", "--format=jsonl", *options)


@limit(9999, "takes a date")
def test_last_year(db, n):
    assert window(db, "9999/12/31", f"--end={n}1231", "--days=1") == [{"v": "7", "count": 1}]


@limit(1, "takes a date", past=0)
def test_first_year(db, n):
    assert window(db, "0001/01/01", f"--start={n:04}0101") == [{"v": "7", "count": 1}]


@limit(1000000, "1000000")
def test_days(db, n):
    assert window(db, "9000/01/01", f"--days={n}", "--allow-missing") == [{"v": "7", "count": 1}]


@limit(4096, "4096", costly=True)
def test_parts_of_a_window(db, n):
    assert window(db, "2024/01/01", f"-Dnum.reducers={n}") == [{"v": "7", "count": 1}]
    assert len(list(db.folder.glob("out/20240101/part-*"))) == n


@limit(1000000, "1000000")
def test_days_ago(db, n):
    day = date(9000, 1, 1) - timedelta(1000000)
    db.write("in/9000/01/01/a.csv", "v\n8\n")
    assert window(db, f"{day:%Y/%m/%d}", f"--days-ago={n}", "--days=1") == [{"v": "7", "count": 1}]


def window_setting(key):
    def job(db, n):
        assert window(db, "2024/01/01", f"-D{key}={n}") == [{"v": "7", "count": 1}]

    return limit(1000000, "1000000")(job)


test_retention = window_setting("retention.count")
test_passes = window_setting("max.iterations")
test_days_of_a_pass = window_setting("max.days.to.process")


@limit(256 * MIB, "longer than 256 MiB", costly=True)
def test_record_for_a_parser(db, n):
    assert map_extreme(db, "parse", n) == [{"key": "k", "value": str(n)}]


def reject_late(db, kept, taken_back, size):
    """The first record leaves the least room in which to take back the second's cells."""
    db.ddl('CREATE TABLE t WITH LOCALITY GROUP g (FAMILY f (c "string"));')
    path = db.write("in.txt", f"{kept} {size}\n{taken_back} {size} reject\n")
    files = f"--input=format=text file={path}", "--output=format=kiji table=t"
    db.run("bulk-import", f"--importer={EXTREMES}", *files, "--max-rejects=1")
    assert db.count("t") == kept


@limit(4096, "written too much for the record", past=4098)
def test_cells_that_a_reject_takes_back(db, n):
    reject_late(db, 3 * 4096 - 1, n, 1)


@limit(KIB, "written too much for the record", past=KIB + 32)
def test_bytes_that_a_reject_takes_back(db, n):
    reject_late(db, KIB - 1, n, KIB - 16)  # which leaves room for the keys


@limit(8 * KIB, "its share of --memory", past=10 * KIB)
def test_store_of_files(db, n):
    db.write("things.csv", "k,v\n", *(f"{i:010},{'x' * 990}\n" for i in range(n)))
    db.load(db.write("in.csv", f"ref\n{n - 1:010}\n"), "--types=ref:string")
    join = f"--producer={TESTS}/modules/join.c", "--store=things=things.csv"
    assert db.counters("produce", "t", *join, "--memory=64M")["CELLS_WRITTEN"] == 1


def test_the_history_keeps_the_latest_jobs(tmp_path):
    db = Trial(tmp_path)
    db.load(one_record(db))
    (first,) = tmp_path.glob("rowmill-data/jobs/default/*")
    older = [first.with_name(f"job_2000{n:013}_{first.name.split('_')[2]}") for n in range(998)]
    for path in older:
        shutil.copy(first, path)
    for gone in (0, 1):
        db.run("import", "in.csv", "--table=t", "--force")
        assert len(os.listdir(first.parent)) == 1000
        assert [path.exists() for path in older[:2]] == [not gone, True]


@pytest.mark.parametrize("past", [0, 1])
def test_the_history_cuts_settings(tmp_path, past):
    db = Trial(tmp_path)
    db.load(one_record(db))
    own = {"arguments": "in.csv", "mapper": "identity"}
    settings = [f"-Ds{n}={'x' * (500 + past)}" for n in range(98 + past)]
    db.run("mapreduce", "in.csv", "--mapper=identity", *settings)
    (job,) = db.rows("job-history", "--job-id=latest", "--format=jsonl")
    assert job["configuration"] == own | {f"s{n}": "x" * 500 + "..." * past for n in range(98)}


@pytest.mark.parametrize("groups", [100, 101])
def test_a_chart_has_a_hundred_groups(tmp_path, groups):
    db = Trial(tmp_path)
    path = db.write("in.csv", "k\n", listed("k#", groups, "\n"))
    chart = db.run("group", path, "--by=k", "--chart").stdout
    assert (chart.count(b"\nk"), b"the largest 100" in chart) == (100, groups > 100)
