"""Jobs on a real Spark cluster of two workers."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import botocore.exceptions
import engines as cases
import proxy
import pytest
import servers
from engines import SOURCE, SPREAD, Engines, orders
from local_spark import start_spark, wait_until

QUIETLY = ("--conf", "spark.ui.enabled=false")
COPYING = ("produce", "t", f"--producer={SPREAD}:gated", "-Dgate=gate", "-Dat=u4,u9")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    with start_spark(tmp_path_factory.mktemp("spark")) as spark:
        yield spark


def engines_on(spark, folder, env, **where):
    spark.wait_until_idle()
    (folder / "tmp").mkdir()
    own = {"PATH": f"{spark.programs}:{env['PATH']}", "TMPDIR": str(folder / "tmp")}
    options = ["--engine=spark", f"--master={spark.url}", *QUIETLY]
    return Engines(folder, options, {**env, **spark.env, **own}, **where)


@pytest.fixture
def engines(spark, tmp_path):
    """On a folder that all share."""
    yield engines_on(spark, tmp_path, dict(os.environ))
    assert not list(tmp_path.glob("far/work/*")) and not list(tmp_path.glob("tmp/rowmill-*"))


def remote_engines(spark, place):
    where = {"root": place.url, "home": f"{place.url}/far", "put": place.put}
    return engines_on(spark, place.local, place.env, **where)


STORAGE = {
    cases.importing: "s3",
    cases.producing: "hdfs",
    cases.grouping: "s3",
    cases.gathering: None,
    cases.mapping_and_reducing: "hdfs",
    cases.window: "s3",
    cases.analysing: None,
    cases.loading_data: "hdfs",
}


@pytest.mark.parametrize("kind", cases.KINDS)
def test_a_job_gives_the_local_result(spark, place_on, tmp_path, kind):
    (tmp_path / "near").mkdir()
    if not STORAGE[kind]:
        kind(engines_on(spark, tmp_path, dict(os.environ)))
        return
    place = place_on(STORAGE[kind])
    engines = remote_engines(spark, place)
    kind(engines)
    assert engines.counters["SPARK_TASKS"] >= 2
    history = place.run("job-history", "--format=jsonl", f"--home={engines.home}")
    assert "SUCCEEDED" in history or kind is cases.grouping
    assert servers.SECRET not in history + spark.logs()


def test_executors_use_nothing_of_their_machines(spark, engines):
    lines = engines.call(["run", f"{SPREAD}:libraries", "--format=text"], far=True).stdout.split()
    assert len(lines) > 5 and all(line.startswith(bytes(spark.folder)) for line in lines)


def test_modules_and_stores_are_shipped(engines):
    engines.put("orders.csv", orders(30000))
    engines.put("towns.csv", b"shop,town\ns1,Leeds\ns2,Turin\n")
    shutil.copy(SPREAD, engines.folder / "own.c")
    job = ("mapreduce", "orders.csv", "--lib=.", "--mapper=emails", "--reducer=town")
    gone = ("-Dgone.0=towns.csv", "-Dgone.1=own.c")
    done = engines.call([*job, "--store=towns=towns.csv", *gone, "--format=text"], far=True)
    assert done.stdout == b"s1\tLeeds\ns2\tTurin\n", done.stderr
    assert not (engines.folder / "towns.csv").exists()


def test_an_error_comes_back_as_it_is(engines):
    engines.put("a.csv", orders(50000) + b"short,row\n")
    assert "a.csv:50002: " in engines.failure("import", "a.csv", "--table=t")


def attempts(engines):
    """Those that have segments in the table's folder. The command's own count as 0."""
    paths = engines.folder.glob("far/tables/default/t/*.seg")
    return {int(path.stem.partition("-")[2]) >> 12 for path in paths} - {0}


def start_at_gate(engines):
    """Starts a producer, and gives it once both executors wait in the middle of their shares."""
    engines.load(200000)
    gate = engines.folder / "gate"
    gate.mkdir()
    job = subprocess.Popen(
        engines.words([*COPYING, "--stats=far.json"], far=True),
        cwd=engines.folder,
        env=engines.env,
        stderr=subprocess.PIPE,
    )
    wait_until(lambda: job.poll() is not None or len(list(gate.iterdir())) >= 2)
    assert job.poll() is None, job.stderr.read()
    assert len(attempts(engines)) == 2
    return job, gate, [int(path.name) for path in gate.iterdir()]


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and ") Z " not in stat.read_text()


def test_a_lost_worker_changes_nothing(spark, engines):
    job, gate, waiting = start_at_gate(engines)
    first = attempts(engines)
    spark.kill("one")
    try:
        wait_until(lambda: not all(map(is_running, waiting)))
        (gate / "open").touch()
        assert job.communicate(timeout=300)[1] and job.returncode == 0
    finally:
        spark.start_worker("one")
    assert len(list(gate.iterdir())) == 4, "a third executor has taken over"
    assert engines.call([*COPYING, "--stats=near.json"], far=False).returncode == 0
    near, far = (json.loads((engines.folder / f"{n}.json").read_text()) for n in ("near", "far"))
    assert near["counters"].items() < far["counters"].items()
    assert far["counters"]["COPIES"] == 200000
    engines.same_table("t", 200000)
    assert len(attempts(engines)) == 2 and len(attempts(engines) & first) == 1


@pytest.mark.parametrize("victim", ["driver", "command", "interrupt"])
def test_an_ended_job_commits_nothing(spark, engines, victim):
    job, gate, waiting = start_at_gate(engines)
    driver = int(Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text())

    ending = signal.SIGINT if victim == "interrupt" else signal.SIGKILL
    os.kill(driver if victim == "driver" else job.pid, ending)
    said = job.communicate(timeout=300)[1].decode()
    expected = {"driver": "rowmill: Spark", "command": "", "interrupt": "rowmill: interrupted"}
    assert job.returncode and said.startswith(expected[victim]), said
    wait_until(lambda: not any(map(is_running, [driver, *waiting])))
    assert engines.call(["log", "t"], far=True, spread=False).stdout.count(b"\n") == 1
    engines.same_table("t", 200000)
    # The next jobs remove what was left.
    engines.plainly("compact", "t")
    assert not attempts(engines)
    if victim == "command":
        engines.job("group", "t", "--by=shop")


def test_a_master_that_is_wrong_is_named(engines):
    engines.put("a.csv", orders(5))
    done = engines.call(
        ["group", "a.csv", "--by=shop", "--engine=spark", "--master=nowhere"], False
    )
    assert done.returncode == 1 and b"Master must" in done.stderr, done.stderr


def test_ten_thousand_tasks_take_a_modest_plan_and_few_requests(spark, place_on):
    place = place_on("s3")

    def put(number):
        # Under load, the server now and then asks for a request to be made again.
        with contextlib.suppress(botocore.exceptions.ClientError):
            place.put(f"in/{number}.csv", orders(10, 10 * number))
            return True

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: wait_until(partial(put, number)), range(10000)))
    engines = remote_engines(spark, place)
    done = engines.call(["import", "@/in", "--table=t", "--key=id", "--stats=s.json"], far=True)
    assert done.returncode == 0, done.stderr
    counters = json.loads((place.local / "s.json").read_text())["counters"]
    assert counters["RECORDS_STORED"] == 100000
    assert counters["SPARK_PLAN_BYTES"] < 2e6 and counters["STORAGE_REQUESTS"] < 45000, counters


def refuse_to_join(request):
    joins = "x-amz-copy-source" in request.headers or "CONCAT" in request.path
    return (proxy.answer(403, "AccessDenied") if joins else proxy.forward)(request)


@pytest.mark.parametrize("storage", ["s3", "hdfs"])
@pytest.mark.parametrize("is_refused", [False, True])
def test_the_storage_joins_an_output(place_on, storage, is_refused):
    place = place_on(storage)
    rows = (b"k%07d,%s\n" % (i, os.urandom(200).hex().encode()) for i in range(100000))
    (place.local / "a.csv").write_bytes(b"id,note\n" + b"".join(rows))
    place.env["PATH"] = f"{SOURCE}/tests/support/bin:{place.env['PATH']}"
    if is_refused:
        place.proxy().on("partNumber|CONCAT", refuse_to_join, times=100)

    job = ("mapreduce", "a.csv", "--mapper-cmd=cat", "--protocol=tab")
    place.run(*job, "--output=near.csv")
    far = ("--engine=spark", f"--home={place.url}/home", f"--output={place.url}/out/far.csv")
    place.run(*job, *far, "--stats=s.json")
    near = (place.local / "near.csv").read_bytes()
    assert place.get("out/far.csv") == near and len(place.names("out")) == 1
    read = json.loads((place.local / "s.json").read_text())["counters"]["STORAGE_BYTES_READ"]
    assert read >= len(near) if is_refused else read < 100000, read


FUNCTIONS = """
import os, sys, rowmill
spark = {"engine": "spark", "master": sys.argv[1], "conf": {"spark.ui.enabled": False}}
table, command, workers = rowmill.open("far").table("t"), os.getpid(), sys.argv[2]

def domains(email):
    assert os.getpid() != command and rowmill.__file__.startswith(workers)
    yield email.partition("@")[2], 1

table.mapreduce(domains, lambda _, ones: sum(ones), output="out.csv", **spark)
"""


def test_python_functions_are_shipped(spark, engines):
    engines.load()
    done = subprocess.run(
        [sys.executable, "-c", FUNCTIONS, spark.url, spark.folder],
        cwd=engines.folder,
        env={**engines.env, "PYTHONPATH": os.environ["ROWMILL_PACKAGE"]},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    counts = "".join(f"d{n}.org,10000\n" for n in range(7))
    assert (engines.folder / "out.csv").read_text() == "key,value\n" + counts


def test_a_script_is_shipped(engines):
    engines.put("a.csv", orders(30000))
    engines.put("bin/count.sh", b"printf 'rows\\t'; wc -l\n")
    # The command has shipped it by the time that a first copy runs.
    mapper = f"--mapper-cmd=sh bin/count.sh; echo false > {engines.folder}/bin/count.sh"
    job = ["mapreduce", "a.csv", mapper, "--protocol=tab", "--reducer=long-sum", "--format=text"]
    done = engines.call(job, far=True)
    assert done.stdout == b"rows\t30000\n", done.stderr
