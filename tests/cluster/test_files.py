"""Inputs and outputs on S3 and HDFS."""

import functools
import gzip
import json
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from proxy import after, answer, forward, ignore_conditions, lose_reply, lose_request
from servers import BUCKET, KEY_ID, SECRET

only_s3 = pytest.mark.parametrize("place", ["s3"], indirect=True)
only_hdfs = pytest.mark.parametrize("place", ["hdfs"], indirect=True)
TOTALS = ("--by=shop", "--agg=count,sum:amount")
JOIN = """
#include <rowmill/module.h>

static rowmill_status run(rowmill_task *task)
{
    rowmill_lookup *names = rowmill_open_store(task, "names");
    return rowmill_put(task, rowmill_lookup_input(task, names, 0));
}

ROWMILL_MODULE({.kind = ROWMILL_PRODUCER, .inputs = ROWMILL_NAMES("user"), .output = "info:name",
                .stores = ROWMILL_STORES({"names"}), .run = run});
"""
SCAN_BIG = ("scan", "big", "--format=csv")


@functools.cache
def sales(count, start=0):
    rows = (f'{i},shop{i % 13},{i % 1000},"note, {i:040}"\n' for i in range(start, start + count))
    return ("id,shop,amount,note\n" + "".join(rows)).encode()


def import_big(place):
    """A local table whose CSV takes three parts to upload."""
    rows = "".join(f"{i},{f'{i:010}' * 100}\n" for i in range(20000))
    (place.local / "big.csv").write_text("id,text\n" + rows)
    place.run("import", "big.csv", "--table=big", "--key=id")
    return place.run(*SCAN_BIG).encode()


def test_jobs_give_the_local_results(place, examples):
    place.put_both("in/a.csv", sales(60000))
    place.put_both("in/deep/b.csv.gz", gzip.compress(sales(30000, 60000)))
    place.put_both("in/_SUCCESS", b"")
    place.put_both("words.txt", b"to be or not to be\n" * 5000)
    place.put_both("empty.txt", b"")
    words = (f"--mapper={examples}/word_count.c", "--reducer=sum")
    results = []
    for table, root in (("near", "."), ("far", place.url)):
        place.run("import", f"{root}/in", f"--table={table}", "--key=id")
        results.append(
            [
                place.run("scan", table),
                place.run("group", f"{root}/in/", *TOTALS),
                place.run("mapreduce", f"{root}/words.txt", f"{root}/empty.txt", *words),
            ]
        )
    assert results[0] == results[1]
    assert [result.count("\n") for result in results[1]] == [90000, 13, 4]
    again = place.call("import", f"{place.url}/in", "--table=far", "--key=id")
    assert "skipped" in again.stderr and place.run("log", "far").count("\n") == 1


@pytest.mark.parametrize("extension", ["avro", "jsonl", "tsv"])
def test_an_output_is_read_back(place, extension):
    (place.local / "a.csv").write_bytes(sales(20000))
    path = f"{place.url}/o.{extension}"
    place.run("group", "a.csv", "--by=id,shop", "--agg=sum:amount", f"--output={path}")
    total = place.run("group", path, "--agg=count,sum:sum_amount", "--format=csv")
    assert total.splitlines()[1] == f"20000,{20 * sum(range(1000))}"


def test_load_data(place):
    place.put("users.csv", b"id,name\nu1,Ada\n")
    place.run(
        "shell",
        "--modules=bulkimport",
        '--expr=CREATE TABLE t WITH LOCALITY GROUP g (FAMILY f (name "string"));'
        f"LOAD DATA INFILE '{place.url}/users.csv' INTO TABLE t "
        "MAP FIELDS AS (id => $ENTITY, name => f:name)",
    )
    assert json.loads(place.run("get", "t", "u1"))["f:name"] == "Ada"


def test_a_store_of_remote_files(place):
    place.put("names.txt", b"u1\tAda\n")
    (place.local / "a.csv").write_text("id,user\n1,u1\n")
    place.run("import", "a.csv", "--table=t", "--key=id")
    (place.local / "join.c").write_text(JOIN)
    place.run("produce", "t", "--producer=join.c", f"--store=names={place.url}/names.txt")
    assert json.loads(place.run("get", "t", "1"))["info:name"] == "Ada"


def test_a_window_notices_a_rewritten_day(place):
    window = ("window", f"{place.url}/days", "--output=out", "--days=2", *TOTALS, "--format=csv")
    for day in (1, 2):
        place.put(f"days/2024/03/0{day}/a.csv", b"shop,amount\nx,1\n")
    assert place.run(*window).splitlines()[1:] == ["x,2,2"]
    proxy = place.proxy()
    reads = proxy.on(r"a\.csv", forward)
    place.run(*window)
    assert reads["hits"] == 0
    place.put("days/2024/03/01/a.csv", b"shop,amount\nx,7\n")
    assert place.run(*window).splitlines()[1:] == ["x,2,8"]


def test_odd_names(place):
    names = ["a b", "a+b", "a%20b", "a&b=c", "a?b#c", "<é>'\"", "a;b,c", "a~*(b)@$"]
    for name in names:
        place.put(f"odd/{name}/{name}.csv", b"shop,amount\nx,1\n")
    total = place.run("group", f"{place.url}/odd", *TOTALS)
    assert json.loads(total)["count"] == len(names)
    for name in names:
        place.run("group", f"{place.url}/odd", *TOTALS, f"--output={place.url}/out/{name}.jsonl")
        assert place.get(f"out/{name}.jsonl").decode() == total


def test_a_listing_of_several_pages(place):
    """The files that count are on the last page, behind names that are passed over."""
    for i in range(1005 if place.kind == "s3" else 105):
        place.put(f"many/_{i}", b"")
    for name in ("A", "a", "b"):
        place.put(f"many/{name}.csv", b"shop,amount\nx,1\n")
    assert json.loads(place.run("group", f"{place.url}/many", *TOTALS))["count"] == 3


def test_missing_things_and_bad_paths(place):
    assert "No such file" in place.fail("group", f"{place.url}/none.csv", *TOTALS)
    assert ". or .." in place.fail("group", f"{place.url}/../a.csv", *TOTALS)
    (place.local / "a.csv").write_bytes(sales(3))
    place.run("import", "a.csv", "--table=t")
    with_password = f"{place.kind}://me:hun/ter2@127.0.0.1/a.csv"
    said = place.fail("import", with_password, "--table=t")
    assert "no user or password" in said and "ter2" not in said
    for path in (place.local / "rowmill-data/jobs").rglob("*"):
        assert path.is_dir() or b"ter2" not in path.read_bytes()


def test_a_file_that_changes_under_a_job(place):
    place.put("a.csv", sales(60000))
    changed = sales(60000).replace(b"shop1,", b"shop2,")
    place.proxy().on(r"^GET .*a\.csv", after(lambda: place.put("a.csv", changed)), skip=2)
    assert "changed while" in place.fail("import", f"{place.url}/a.csv", "--table=t", "--threads=1")
    assert "no table" in place.fail("scan", "t")


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_a_large_file_takes_few_requests(place, threads):
    rows = "".join(f"{i % 13},{i},{i:0190}\n" for i in range(150000))
    place.put_both("a.csv", f"shop,amount,note\n{rows}".encode())
    group = ("group", f"{place.url}/a.csv", *TOTALS, f"--threads={threads}", "--output=o.csv")
    counters = place.counters(*group)
    assert (place.local / "o.csv").read_text() == place.run(
        "group", "a.csv", *TOTALS, "--format=csv"
    )
    assert counters["STORAGE_REQUESTS"] <= 30 * (1 if place.kind == "s3" else 3)
    assert counters["STORAGE_BYTES_READ"] < 1.2 * len(rows)


def test_passing_faults_are_retried(place):
    place.put_both("a.csv", sales(20000))
    proxy = place.proxy()
    proxy.on("^GET", answer(503, "SlowDown"), times=2)
    proxy.on("^GET", lose_request, times=2, skip=3)
    counters = place.counters("group", f"{place.url}/a.csv", *TOTALS, f"--output={place.url}/o.csv")
    assert counters["STORAGE_RETRIES"] >= 3
    assert place.get("o.csv").decode() == place.run("group", "a.csv", *TOTALS, "--format=csv")


def test_retries_end(place):
    rule = place.proxy().on("", answer(500, "InternalError"), times=100)
    assert "500" in place.fail("import", f"{place.url}/a.csv", "--table=t")
    assert rule["hits"] == 7


def test_a_large_output_survives_lost_replies(place):
    expected = import_big(place)
    place.put("o.csv", b"old")
    proxy = place.proxy()
    rules = [
        proxy.on("partNumber=2|APPEND.*namenoderpc", lose_reply),
        proxy.on("partNumber=3|APPEND.*namenoderpc", lose_request),
        proxy.on(r"^POST .*\?uploadId|RENAME", lose_reply),
    ]
    place.run(*SCAN_BIG, f"--output={place.url}/o.csv")
    assert all(rule["hits"] > 1 for rule in rules)
    assert place.get("o.csv") == expected
    assert place.server.uploads(place.folder) == []


def test_a_failed_output_leaves_the_old_file(place):
    import_big(place)
    place.put("o.csv", b"old")
    place.proxy().on("partNumber=2|APPEND", answer(403, "AccessDenied"), times=100)
    assert "403" in place.fail(*SCAN_BIG, f"--output={place.url}/o.csv")
    assert place.get("o.csv") == b"old"
    assert place.server.uploads(place.folder) == []


@only_s3
def test_an_error_inside_a_success(place):
    import_big(place)
    place.proxy().on(r"^POST .*\?uploadId", answer(200, "InvalidPart"))
    assert "InvalidPart" in place.fail(*SCAN_BIG, f"--output={place.url}/o.csv")
    assert place.names() == [] and place.server.uploads(place.folder) == []


def test_an_input_is_not_overwritten(place):
    place.put("in/a.csv", sales(3))
    said = place.fail("group", f"{place.url}/in", *TOTALS, f"--output={place.url}/in/a.csv")
    assert "one of the inputs" in said


def count_words(place, examples, *words):
    (place.local / "w.txt").write_text("a b c d a\n")
    job = ("mapreduce", "w.txt", f"--mapper={examples}/word_count.c", "--reducer=sum")
    return *job, f"--output={place.url}/out", *(words or ("--format=text", "--parts=2"))


def test_part_files(place, examples):
    job = count_words(place, examples)
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: place.call(*job), range(3)))
    assert sorted(run.returncode != 0 for run in runs) == [False, True, True]
    marks = ["_SUCCESS"] if place.kind == "s3" else []
    assert place.names("out") == [*marks, "part-r-00000", "part-r-00001"]
    written = b"".join(place.get(f"out/{name}") for name in place.names("out"))
    assert sorted(written.splitlines()) == [b"a\t2", b"b\t1", b"c\t1", b"d\t1"]
    assert "exists" in place.fail(*job)


@pytest.mark.parametrize("parts", [(), ("--parts=2",)])
def test_map_files(place, examples, parts):
    place.run(*count_words(place, examples, "--format=map", *parts))
    total = place.run("group", f"{place.url}/out", "--agg=sum:value", "--format=csv")
    assert total == "sum_value\n5\n"


@only_s3
def test_an_unfinished_folder_is_refused(place, examples):
    job = count_words(place, examples)
    said = []

    def intrude():
        said.append(place.fail("group", place.url, "--agg=count", env=place.direct))
        said.append(place.fail(*job, env=place.direct))

    place.proxy().on("^PUT .*_SUCCESS", after(intrude))
    place.run(*job)
    assert ["out is unfinished" in text for text in said] == [True, True]


@only_s3
def test_a_failed_folder_is_removed(place, examples):
    job = count_words(place, examples)
    place.proxy().on("^PUT .*part-r-00001", answer(403, "AccessDenied"))
    assert "403" in place.fail(*job)
    assert place.names("out") == []
    place.run(*job)


@only_s3
def test_a_folder_that_is_deleted_meanwhile_stays_unfinished(place, examples):
    def delete():
        for name in place.names("out"):
            place.server.client.delete_object(Bucket=BUCKET, Key=f"{place.folder}/out/{name}")

    place.proxy().on("^PUT .*part-r-00001", after(delete))
    assert "was deleted" in place.fail(*count_words(place, examples))
    assert "is unfinished" in place.fail("group", f"{place.url}/out", "--agg=count")


def test_what_needs_a_disk_is_refused(place):
    place.put_both("days/2024/03/01/a.csv.gz", gzip.compress(sales(3)))
    for words in (
        ("group", "days/", *TOTALS, f"--temp-dir={place.url}"),
        ("new", "producer", f"{place.url}/p.c"),
    ):
        assert "cannot be on S3 or HDFS" in place.fail(*words)
    assert not list(place.local.glob(f"{place.kind}:*"))


@only_s3
def test_a_change_is_noticed_without_conditions(place):
    place.put("a.csv", sales(60000))
    proxy = place.proxy()
    changed = sales(60000).replace(b"shop1,", b"shop2,")

    def change(request):
        place.put("a.csv", changed)
        return ignore_conditions(request)

    proxy.on("^GET", change, skip=1)
    assert "changed while" in place.fail("group", f"{place.url}/a.csv", *TOTALS)


@only_s3
def test_credentials(place):
    place.put("a.csv", sales(3))
    group = ("group", f"{place.url}/a.csv", *TOTALS)
    said = place.fail(*group, env={**place.env, "AWS_SECRET_ACCESS_KEY": "hunter2"})
    assert "403" in said and "hunter2" not in said and KEY_ID not in said
    del place.env["AWS_ACCESS_KEY_ID"], place.env["AWS_SECRET_ACCESS_KEY"]
    assert "set AWS_ACCESS_KEY_ID" in place.fail(*group)
    (place.local / ".aws").mkdir()
    (place.local / ".aws/credentials").write_text(
        "[default]\naws_access_key_id = other\naws_secret_access_key = other\n"
        f"[work]\r\n# ours\naws_access_key_id={KEY_ID}\r\naws_secret_access_key = {SECRET}\n"
    )
    place.env.update(HOME=str(place.local), AWS_PROFILE="work")
    assert place.run(*group).count("\n") == 3


@only_s3
def test_a_session_token_is_signed_and_never_shown(place):
    seen = []

    def refuse(request):
        seen.append(request.headers)
        return 301, [("x-amz-bucket-region", "eu-west-1")], b"<Error><Token>hunter2</Token></Error>"

    place.proxy().on("", refuse)
    place.env["AWS_SESSION_TOKEN"] = "hunter2"
    said = place.fail("group", f"{place.url}/", *TOTALS)
    assert "AWS_REGION=eu-west-1" in said and "hunter2" not in said
    assert seen[0]["x-amz-security-token"] == "hunter2"
    assert "x-amz-security-token" in seen[0]["Authorization"]


@only_s3
def test_a_certificate_must_be_trusted(place):
    subprocess.run(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=tests "
        "-addext subjectAltName=IP:127.0.0.1",
        shell=True,
        cwd=place.local,
        capture_output=True,
        check=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(place.local / "cert.pem", place.local / "key.pem")
    place.proxy(tls)
    place.put("a.csv", sales(20000))
    job = ("group", f"{place.url}/a.csv", "--agg=count", f"--output={place.url}/o.csv")
    assert "certificate" in place.fail(*job)
    place.run(*job, env={**place.env, "AWS_CA_BUNDLE": "cert.pem"})
    assert place.get("o.csv") == b"count\n20000\n"
    place.env["AWS_CA_BUNDLE"] = "cert.pem"
    large = ("group", f"{place.url}/a.csv", "--by=note", "--format=csv")
    place.run(*large, f"--output={place.url}/o.csv")
    assert place.get("o.csv").decode() == place.run(*large)


@only_s3
def test_the_longest_key(place):
    (place.local / "a.csv").write_bytes(sales(3))
    name = (("k" * 99 + "/") * 11)[: 1024 - len(f"{place.folder}/.csv")] + ".csv"
    place.run("group", "a.csv", "--agg=count", f"--output={place.url}/{name}")
    assert place.get(name) == b"count\n3\n"
    said = place.fail("group", "a.csv", "--agg=count", f"--output={place.url}/k{name}")
    assert "at most 1024 bytes" in said


@only_s3
def test_a_missing_bucket(place):
    assert "NoSuchBucket" in place.fail("scan", "t", "--home=s3://no-such-bucket/home")


@only_hdfs
def test_sequence_files_pass_between_us_and_hadoop(place, examples):
    assert place.server.ask_hadoop(f"write /{place.folder}/theirs.seq 100000") == ""
    url = f"webhdfs://127.0.0.1:{place.server.port}/{place.folder}"
    totals = place.run("group", f"{url}/theirs.seq", "--by=key", "--agg=sum:value", "--format=csv")
    assert totals.splitlines()[1:] == [f"k{k},{sum(range(k, 100000, 7))}" for k in range(7)]
    (place.local / "w.txt").write_text("to be or not to be\n")
    job = ("mapreduce", "w.txt", f"--mapper={examples}/word_count.c", "--reducer=sum")
    place.run(*job, f"--output={place.url}/ours.seq")
    read = place.server.ask_hadoop(f"read /{place.folder}/ours.seq")
    assert read == "be\t2\nnot\t1\nor\t1\nto\t2\n"
