"""Jobs on executors, under a stand-in for Spark. tests/cluster has the real one."""

import io
import itertools
import json
import os
import subprocess
import sys

import engines as cases
import fastavro
import pyarrow.parquet
import pytest
from engines import EXAMPLES, MODULES, SHOPS, SOURCE, SPREAD, Engines, orders

# More than a coordinator reads itself to plan a job.
LARGE = 34 * 2**20


@pytest.fixture
def engines(tmp_path):
    env = {
        **os.environ,
        "PATH": f"{SOURCE}/tests/support/bin{os.pathsep}{os.environ['PATH']}",
        "STAND_IN_LOG": str(tmp_path / "stages"),
    }
    for home in ("near", "far"):
        (tmp_path / home).mkdir()
    yield Engines(tmp_path, ["--engine=spark"], env)
    assert not list(tmp_path.glob("far/work/*"))


def stages(engines):
    """Those that executors have run since the last such call."""
    log = engines.folder / "stages"
    names = [line.rpartition(" ")[0] for line in log.read_text().splitlines()]
    log.unlink()
    return names


def segments(engines, table):
    return len(list(engines.folder.glob(f"far/tables/default/{table}/*.seg")))


@pytest.mark.parametrize("kind", cases.KINDS)
def test_a_job_gives_the_local_result_though_attempts_are_lost(engines, kind):
    engines.env["STAND_IN_REPEATS"] = "1"
    kind(engines)


def test_files_of_lost_attempts_are_removed(engines):
    engines.put("orders.csv", orders(100000))
    engines.job("import", "orders.csv", "--table=once", "--key=id")
    engines.env["STAND_IN_REPEATS"] = "1"
    engines.job("import", "orders.csv", "--table=twice", "--key=id")
    assert segments(engines, "once") == segments(engines, "twice") > 1
    mapper = f"--mapper={SPREAD}:emails"
    engines.job("mapreduce", "orders.csv", mapper, "--output=format=text file=%/out nsplits=3")
    names = {path.name for path in (engines.folder / "far/out").iterdir()}
    assert names == {path.name for path in (engines.folder / "near/out").iterdir()}


def test_rejects_are_those_of_a_local_run(engines):
    rows = orders(60000).splitlines(keepends=True)
    engines.put("a.csv", b"".join(row if i % 7000 != 9 else b"bad\n" for i, row in enumerate(rows)))
    assert "a.csv:10: " in engines.failure("import", "a.csv", "--table=t", "--threads=1")
    few = ("--max-rejects=8", "--threads=1")
    assert "a.csv:56010: " in engines.failure("import", "a.csv", "--table=t", *few)
    assert not (engines.folder / "far/tables/default/t").exists()
    engines.job("import", "a.csv", "--table=t", "--max-rejects=9")
    engines.same_table("t", 60000 - 9)
    near, far = (
        sorted(
            (path.name, path.read_bytes()) for path in engines.folder.glob(f"{home}/rejects/*/*")
        )
        for home in ("near", "far")
    )
    assert near == far and len(far) == 2


@pytest.mark.parametrize("form", ["csv", "table", "avro", "seq", "map", "parquet"])
def test_an_output_is_joined_from_pieces(engines, form):
    engines.put("orders.csv", orders(60000))
    mapper = f"--mapper={SPREAD}:emails"
    sorting = [f"--reducer={SPREAD}:first"] if form == "map" else []
    engines.job("mapreduce", "orders.csv", mapper, *sorting, "--output=%/out", f"--format={form}")
    reader = {"table": "text", "map": "seq"}.get(form, form)
    name = "%/out/data" if form == "map" else "%/out"
    engines.plainly("import", name, f"--input-format={reader}", "--table=t")
    engines.same_table("t", {"table": 60002, "map": 997}.get(form, 60000))


def test_one_part_file_is_still_written_by_all(engines):
    engines.put("orders.csv", orders(150000))
    parts = (f"--mapper={SPREAD}:emails", f"--reducer={SPREAD}:first")
    engines.job("mapreduce", "orders.csv", *parts, "--output=format=text file=%/out nsplits=2")
    assert stages(engines) == ["sampling", "mapping", "reducing", "reducing"]
    texts = [
        b"".join(path.read_bytes() for path in sorted(engines.folder.glob(f"{home}/out/part*")))
        for home in ("near", "far")
    ]
    assert texts[0] == texts[1] and texts[0].count(b"\n") == 997


def test_other_presets(engines):
    engines.load()
    engines.plainly(*SHOPS)
    engines.job("pivot", "t", f"--pivoter={SPREAD}", "--table=shops")
    engines.plainly("scan", "shops", "--max-versions=all")
    counting = (f"--gatherer={EXAMPLES}/count_by.c", f"--reducer={EXAMPLES}/count_by.c")
    assert engines.job("gather", "t", *counting, "-Dcolumn=email").count(b"\n") == 70000
    assert engines.job("group", "t", "--agg=count,max:amount", "--where=amount<10") == (
        b'{"count":700,"max_amount":9}\n'
    )
    engines.put("pairs.txt", b"".join(b"id=s%d email=e%d\n" % (i, i) for i in range(30000)))
    load = f"""MODULE bulkimport; LOAD DATA INFILE 'pairs.txt' INTO TABLE shops
        USING '{MODULES}/pairs_importer.c:Pairs'
        MAP FIELDS AS (id => $ENTITY, email => info:email)"""
    engines.job("shell", f"--expr={load}")
    engines.same_table("shops", 30000)


def test_a_producer_goes_on_from_a_local_run_and_back(engines):
    engines.load()
    engines.put("towns.csv", b"shop,town\ns1,Leeds\ns2,Turin\n")
    job = ("produce", "t", f"--producer={MODULES}/join.c", "-Dkey=shop", "--store=things=towns.csv")
    engines.plainly(*job)
    engines.plainly("put", "t", "u0", "info:shop=s2")
    engines.job(*job)
    assert engines.counters["PRODUCER_ROWS_PROCESSED"] == 1
    engines.plainly(*job, "--stats=after.json")
    after = json.loads((engines.folder / "after.json").read_text())["counters"]
    assert after["PRODUCER_ROWS_PROCESSED"] == 0
    engines.same_table("t", 70000)


def test_a_day_whose_files_differ_in_their_types_is_read_whole(engines):
    engines.put("days/2024/03/01/a.csv", b"shop,amount\na,1\n")
    engines.put("days/2024/03/01/b.csv", b"shop,amount\na,2.5\n")
    job = ("window", "days", "--output=%/w", "--by=shop", "--agg=sum:amount", "--format=csv")
    assert engines.job(*job, "--days=1") == b"shop,sum_amount\na,3.5\n"
    assert stages(engines) == ["reading days"] * 2


def test_a_window_of_modules(engines):
    for part in range(3):
        rows = "".join(f"u{i % 50},{i}\n" for i in range(part, 3000))
        engines.put(f"days/2024/03/01/{part}.csv", b"user,amount\n" + rows.encode())
    job = ("window", "days", "--output=%/w", f"--module={EXAMPLES}/visits.c", "--format=jsonl")
    assert engines.job(*job, "--days=1").count(b"\n") == 50


def test_executors_plan_a_large_file_of_quoted_text(engines):
    note = '"' + "two\nlines, and more " * 20 + '"'
    rows = [f"k{i},{i},{note}\n" for i in range(LARGE // len(note))]
    rows[-500] = "late,1.5,x\n"
    engines.put("a.csv", ("id,n,note\n" + "".join(rows)).encode())
    engines.job("import", "a.csv", "--table=t", "--key=id")
    assert {"finding records", "inferring types"} < set(stages(engines))
    assert b'"sum_n":' in engines.plainly("group", "t", "--agg=count,sum:n,distinct:note")
    engines.job("import", "a.csv", "--table=t", "--key=id")
    assert stages(engines) == ["hashing"] and engines.counters["FILES_SKIPPED"] == 1


def test_executors_find_a_field_that_comes_late(engines):
    rows = [json.dumps({"id": i, "note": "x" * 400}) for i in range(LARGE // 400)]
    rows[-500] = '{"id":-1,"late":true}'
    engines.put("a.jsonl", "\n".join(rows).encode())
    engines.job("import", "a.jsonl", "--table=t", "--key=id")
    assert {"finding fields", "dividing splits"} < set(stages(engines))
    assert engines.plainly("group", "t", "--by=late").count(b"\n") == 2


def test_executors_compare_a_changed_file_and_rewrite_the_table(engines):
    def events(first, count):
        noise = (os.urandom(500).hex() for _ in range(count))
        return "".join(f"k{i},{10**12 + i},{text}\n" for i, text in enumerate(noise, first))

    old = events(0, 2 * LARGE // 1000)
    job = ("import", "a.csv", "--table=t", "--key=id", "--timestamp=at")
    engines.put("a.csv", f"id,at,note\n{old}".encode())
    engines.plainly(*job)
    engines.put("a.csv", f"id,at,note\n{events(10**6, 10)}{old.splitlines()[77]}\n".encode())
    assert "still holds records" in engines.failure(*job)
    engines.job(*job, "--replace")
    assert {"looking for records loaded before", "compacting"} < set(stages(engines))
    engines.same_table("t", 11)


def test_executors_index_many_triples(engines):
    rows = "".join(f"http://e/{i},{'text ' * 20}{i % 50000}\n" for i in range(60000))
    engines.put("a.csv", b"url,text\n" + rows.encode())
    engines.job("mapreduce", "a.csv", f"--mapper={MODULES}/triples.c:text")
    assert stages(engines).count("indexing triples") == 3
    engines.same_table("triples", 3 * 60000)


def test_many_small_parcels_are_joined_first(engines):
    engines.env["STAND_IN_CORES"] = "100"
    for part in range(100):
        engines.put(f"in/{part}.csv", orders(1600, 1600 * part))
    engines.job("import", "in", "--table=t", "--key=id")
    assert stages(engines) == ["reading", "joining parcels", "sorting and writing"]
    engines.same_table("t", 160000)


def test_wrong_calls(engines):
    def said(*words):
        done = engines.call(["import", *words, "--table=t"], far=False)
        assert done.returncode, words
        return done.stderr.decode()

    engines.put("a.csv", orders(5))
    assert "is a stream" in said("-", "--engine=spark")
    assert "--master is for --engine=spark" in said("a.csv", "--master=local")
    assert "--conf takes KEY=VALUE" in said("a.csv", "--engine=spark", "--conf=x")
    assert "local or spark" in said("a.csv", "--engine=flink")
    engines.env["PATH"] = str(engines.folder)
    assert "needs Spark's bin folder on the PATH" in said("a.csv", "--engine=spark")
    alone = subprocess.run([os.environ["ROWMILL"], "--executor"], capture_output=True)
    assert (alone.returncode, b"only a job's driver" in alone.stderr) == (1, True)


def test_executors_sample_parquet_which_has_to_be_unpacked(engines):
    for part in range(3):
        ids = [f"k{i * 7919 % 100003}" for i in range(part * 30000, (part + 1) * 30000)]
        rows = pyarrow.table({"id": ids, "note": [os.urandom(200).hex() for _ in ids]})
        pyarrow.parquet.write_table(rows, engines.folder / f"{part}.parquet")
    engines.job("import", "0.parquet", "1.parquet", "2.parquet", "--table=t", "--key=id")
    assert {"inferring types", "sampling"} < set(stages(engines))
    engines.same_table("t", 90000)


def test_an_executor_unpacks_its_row_groups_with_the_commands_pyarrow(engines):
    ids = [f"k{i * 7919 % 1000003}" for i in range(300000)]
    kinds = pyarrow.array([f"t{i % 11}" for i in range(len(ids))]).dictionary_encode()
    rows = pyarrow.table({"id": ids, "n": range(len(ids)), "kind": kinds})
    with pyarrow.parquet.ParquetWriter(engines.folder / "a.parquet", rows.schema) as writer:
        for first, end in itertools.pairwise([0, 7, 7, 50000, 65536, 66000, 200001, len(ids)]):
            writer.write_table(rows[first:end])
    bare = engines.folder / "python"
    bare.write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    bare.chmod(0o755)
    engines.env["STAND_IN_PYTHON"] = str(bare)
    engines.job("import", "a.parquet", "--table=t", "--key=id")
    engines.same_table("t", len(ids))
    parts = "--output=format=parquet file=%/out nsplits=3"
    engines.job("mapreduce", "a.parquet", "--mapper-cmd=cat", "--protocol=tab", parts)
    assert "mapping" in stages(engines)
    near, far = (pyarrow.parquet.read_table(engines.folder / h / "out") for h in ("near", "far"))
    assert near == far and len(far) == len(ids)


def test_a_script_goes_along_where_executors_have_another(engines):
    engines.load(30000)
    engines.put("bin/shout.sh", b"tr a-z A-Z\n")
    job = ("produce", "t", "--producer-cmd=sh bin/shout.sh", "--from=shop", "--to=loud")
    engines.env["STAND_IN_BEFORE"] = "echo false > bin/shout.sh"
    engines.job(*job)
    assert (engines.folder / "bin/shout.sh").read_text() == "false\n"
    assert engines.plainly("get", "t", "u0", "--columns=loud").count(b'"S0"') == 1


def test_a_file_that_a_module_opens_goes_along(engines):
    engines.load(30000)
    engines.put("word.txt", b"shipped")
    engines.env["STAND_IN_BEFORE"] = "echo stale > word.txt"
    parts = (f"--gatherer={SPREAD}:emails", f"--reducer={SPREAD}:word")
    lines = engines.job("gather", "t", *parts, "-Dword=word.txt", "--format=text").splitlines()
    assert {line.partition(b"\t")[0] for line in lines} == {b"shipped"}
    assert (engines.folder / "word.txt").read_text() == "stale\n"


def put_large_days(engines):
    """Their partial results are too many for the command to merge."""
    for day in range(1, 6):
        for part in (0, 1):
            rows = (
                f"u{i * 7919 % 170003:020},{i % 1000},{i % 13}\n"
                for i in range(60000 * (2 * day + part), 60000 * (2 * day + part + 1))
            )
            text = "user,amount,kind\n" + "".join(rows)
            engines.put(f"days/2024/03/0{day}/{part}.csv", text.encode())


def same_results(engines, files):
    near, far = (sorted(engines.folder.glob(f"{h}/w/20240305/*.avro")) for h in ("near", "far"))
    assert len(near) == len(far) == files
    near, far = (
        [row for path in paths for row in fastavro.reader(io.BytesIO(path.read_bytes()))]
        for paths in (near, far)
    )
    assert near == far and far


@pytest.mark.parametrize(
    ("code", "files"),
    [
        (["--by=user", "--agg=count,sum:amount,distinct:kind", "-Dnum.reducers=2"], 2),
        (["--by=user,kind", "--agg=max:amount", "--table=t", "--verify"], 1),
        (["--agg=count,distinct:user"], 1),
        ([f"--module={EXAMPLES}/visits.c"], 1),
    ],
)
def test_executors_merge_a_window_in_slices(engines, code, files):
    put_large_days(engines)
    job = ("window", "days", "--output=%/w", "--days=4", *code)
    engines.job(*job, "--end=20240304", "--format=csv")
    assert "merging" in stages(engines)
    engines.env["STAND_IN_REPEATS"] = "1"
    engines.job(*job, "--format=csv")
    assert {"reading days", "merging"} <= set(stages(engines))
    same_results(engines, files)
    if "--table=t" in code:
        engines.plainly("scan", "t", "--max-versions=all")
