"""Windows whose output is on S3 or HDFS."""

import itertools
import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from proxy import after, forward, lose_reply

TOTALS = ("--by=shop", "--agg=count,sum:amount")
RESULT = "part-r-00000.avro"
WRITE = "^(PUT|POST|DELETE) (?!.*op=(CREATE|APPEND))"
CREATE_PARTIAL = r"^PUT [^?]*\.partial$|RENAME.*\.partial$"
PUBLISH = r"^PUT [^?]*/2024\d+/part[^?]*$|RENAME.*/2024\d+(/part.*)?$"


def write_day(place, day, amount=1, shops=3):
    folder = place.local / f"days/2024/03/{day:02}"
    folder.mkdir(parents=True, exist_ok=True)
    rows = "".join(f"s{day + shop},{amount * day}\n" for shop in range(shops))
    (folder / "a.csv").write_text("shop,amount\n" + rows)


def window(place, *words, output=None):
    output = output or f"{place.url}/out"
    return "window", "days", f"--output={output}", "--format=csv", *TOTALS, *words


def from_scratch(place, *words):
    return place.run(*window(place, *words, output="fresh"), "--full")


def read(place, folder="out/20240302"):
    return place.run("group", f"{place.url}/{folder}", "--agg=sum:sum_amount", env=place.direct)


def impatient(place):
    return {**place.direct, "ROWMILL_LEASE_SECONDS": "0"}


@pytest.fixture
def days(place):
    for day in (1, 2):
        write_day(place, day)
    return place


@pytest.mark.parametrize("kind", ["collapsing", "preserving"])
def test_incremental_equals_full(days, kind):
    words = ("--days=2", f"--kind={kind}", "--retention=2")

    def days_read():
        assert days.run(*window(days, *words), "--report=r.json") == from_scratch(days, *words)
        passes = json.loads((days.local / "r.json").read_text())["passes"]
        return [day for one in passes for day in one["input_days"]]

    assert days_read() == ["20240301", "20240302"]
    assert days_read() == []
    for day in (3, 4):
        write_day(days, day, shops=20000)
        assert days_read() == [f"2024030{day}"]
    write_day(days, 3, amount=5)
    assert days_read() == ["20240303"]
    days.run(*window(days, *words), "--verify")
    folder = "out/2024030{}" if kind == "collapsing" else "out/2024/03/0{}"
    results = [days.names(folder.format(day)) for day in (2, 3, 4)]
    assert [len(names) for names in results] == ([0, 2, 2] if kind == "collapsing" else [0, 1, 1])
    state = days.names("out/.rowmill-window")
    assert "state" in state and len(state) == (4 if kind == "collapsing" else 1)
    assert days.names("out/.rowmill-window/turns") == []
    assert not list(days.local.glob(f"{days.kind}:*"))


def test_parts_a_table_and_a_second_window(days):
    days.env["ROWMILL_HOME"] = f"{days.url}/home"
    days.run(*window(days, "--days=1", "--end=20240301", "--table=t", "-Dnum.reducers=3"))
    days.run(*window(days, "--days=1", "--table=t", "-Dnum.reducers=3"))
    assert days.names("out/20240302")[1:] == [RESULT]
    counts = [json.loads(row).get("info:count") for row in days.run("scan", "t").splitlines()]
    assert counts == [None, 1, 1, 1]
    days.run(*window(days, "--kind=preserving", output=f"{days.url}/daily"))
    second = ("window", f"{days.url}/daily", f"--output={days.url}/all", "--agg=sum:count")
    assert days.run(*second, "--format=csv") == "sum_count\n6\n"


def test_a_result_of_several_uploads(days):
    rows = "".join(f"{os.urandom(500).hex()},1\n" for _ in range(20000))
    (days.local / "days/2024/03/02/a.csv").write_text("shop,amount\n" + rows)
    lost = days.proxy().on(r"^POST [^?]*/2024\d+/part.*uploadId|RENAME.*/2024\d+$", lose_reply)
    assert days.run(*window(days)) == from_scratch(days)
    assert lost["hits"] == 2 and len(days.get(f"out/20240302/{RESULT}")) > 8 << 20
    assert days.counters(*window(days))["STORAGE_BYTES_WRITTEN"] < 100


def test_lost_state_is_made_again(days):
    days.run(*window(days))
    for name in days.names("out/.rowmill-window"):
        path = f"out/.rowmill-window/{name}"
        if name != "state":
            days.put(path, bytes(len(days.get(path))))
    write_day(days, 3)
    assert days.run(*window(days)) == from_scratch(days)


def kill_at(place, proxy, words, step):
    """Kills the run as the server gets its write number `step`. False if it ends before that."""

    def kill(request):
        process.kill()
        return forward(request)

    proxy.rules.clear()
    proxy.on(WRITE, kill, skip=step)
    command = [os.environ["ROWMILL"], *words]
    process = subprocess.Popen(command, cwd=place.local, env=place.env, stdout=subprocess.DEVNULL)
    assert process.wait(200) in (0, -9)
    return process.returncode != 0


def test_a_run_killed_at_any_step_leaves_a_whole_result(days):
    proxy = days.proxy()
    days.run(*window(days))
    outcomes = set()
    for step in itertools.count():
        old = read(days)
        write_day(days, 1, amount=step + 2)
        if not kill_at(days, proxy, window(days), step):
            break
        left = read(days)
        assert days.run(*window(days), env=impatient(days)) == from_scratch(days)
        assert left in (old, read(days))
        outcomes.add(left == old)
    assert outcomes == {True, False}
    assert len(days.names("out/.rowmill-window")) == 4


def test_a_result_of_several_files_is_never_read_in_part(days):
    days.run(*window(days, "-Dnum.reducers=3", output="near"))
    write_day(days, 1, amount=2)
    proxy = days.proxy()
    seen = set()
    for step in itertools.count():
        for path in (days.local / "near/20240302").glob("part*"):
            days.put(f"out/20240302/{path.name}", path.read_bytes())
        if not kill_at(days, proxy, window(days), step):
            break
        done = days.call("group", f"{days.url}/out/20240302", "--agg=sum:sum_amount")
        seen.add("refused" if "is unfinished" in done.stderr else done.stdout.strip())
        days.run(*window(days), env=impatient(days))
        assert days.names("out/20240302")[-1] == RESULT and ":12}" in read(days)
    assert seen == {'{"sum_sum_amount":9}', "refused", '{"sum_sum_amount":12}'}


def test_other_files_are_left_alone(days):
    days.put("out/20240302/mine.csv", b"a\n1\n")
    assert "no part of a window's result" in days.fail(*window(days))
    assert days.names("out/20240302") == ["mine.csv"]


def test_runs_at_once_take_turns(days):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: days.call(*window(days)), range(4)))
    assert [run.stdout for run in runs] == [from_scratch(days)] * 4
    assert sum("Read 2 days" in run.stderr for run in runs) == 1


def test_a_slow_run_keeps_its_turn(days):
    days.env["ROWMILL_LEASE_SECONDS"] = days.direct["ROWMILL_LEASE_SECONDS"] = "5"
    with ThreadPoolExecutor(1) as pool:
        rival = []

        def dawdle():
            rival.append(pool.submit(days.call, *window(days), env=days.direct))
            time.sleep(12)

        days.proxy().on(CREATE_PARTIAL, after(dawdle))
        assert days.run(*window(days)) == rival[0].result().stdout
    assert "waiting for another run" in rival[0].result().stderr


@pytest.mark.parametrize("step", [CREATE_PARTIAL, PUBLISH])
def test_a_run_that_lost_its_turn_does_no_lasting_harm(days, step):
    days.run(*window(days))
    write_day(days, 1, amount=2)

    def overtake():
        write_day(days, 2, amount=3)
        days.run(*window(days), env=impatient(days))

    days.proxy().on(step, after(overtake))
    days.fail(*window(days))
    if step == CREATE_PARTIAL:
        assert ":24}" in read(days)
    assert days.run(*window(days)) == from_scratch(days) and ":24}" in read(days)
