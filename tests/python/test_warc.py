"""WARC and ARC files: their quirks, their damage, and the resource table."""

import base64
import gzip
import hashlib
import json
import zlib
from collections import Counter

import pytest
from helpers import SETTINGS, Rowmill, assert_same, seeded
from warcs import arc, chunked, http, members, record, response, revisit, sha1

URL = "http://a.example/"
TEXT = b"<p>Hello, world</p>" * 20
PACKINGS = {"warc": b"".join, "warc.gz": members}


@pytest.fixture
def rowmill(tmp_path):
    return Rowmill(tmp_path)


def write(rowmill, data, name="a.warc"):
    (rowmill.folder / name).write_bytes(data)
    return name


def fields(rowmill, source, *names, options=()):
    """Those fields of each record, in the order of the file. Bytes come as Latin-1 text."""
    rows = rowmill.rows(
        "group", source, "--by=" + ",".join(dict.fromkeys(["offset", *names])), *options
    )
    return [tuple(row[name] for name in names) for row in rows for _ in range(row["count"])]


def bodies(rowmill, *sources, options=()):
    rows = rowmill.rows("run", "url-resources", *sources, "-Durl-resources.body=true", *options)
    return [row["body"] if row["body"] is None else row["body"].encode("latin-1") for row in rows]


def reasons(rowmill):
    (found,) = rowmill.folder.glob("rowmill-data/rejects/*/_1-reasons.txt")
    return found.read_text().splitlines()


def deflate(data):
    packer = zlib.compressobj(wbits=-15)
    return packer.compress(data) + packer.flush()


def brotli_stored(data):
    """One uncompressed meta-block and an empty last one, as RFC 7932 lays them out."""
    return ((len(data) - 1) << 4 | 1 << 20).to_bytes(3, "little") + data + b"\x03"


def zstd_stored(data):
    """A frame of one raw block, as RFC 8878 lays it out."""
    return b"\x28\xb5\x2f\xfd\0\0" + (len(data) << 3 | 1).to_bytes(3, "little") + data


CHUNKED, GZIP = "Transfer-Encoding: chunked\r\n", "content-encoding: GZIP\r\n"


def test_bodies_are_decoded_or_kept_and_flagged(rowmill):
    packed = gzip.compress(TEXT)
    cases = [
        (CHUNKED, chunked(TEXT), TEXT, None),
        (CHUNKED + GZIP, chunked(packed), TEXT, None),
        (CHUNKED + GZIP, TEXT, TEXT, None),
        (CHUNKED, b"face\nof a page" * 9999, None, None),
        (CHUNKED, chunked(TEXT, 100)[:150], TEXT[:132], None),
        (GZIP, packed + packed, TEXT * 2, None),
        (GZIP, packed[:30], packed[:30], "GZIP"),
        ("Transfer-Encoding: gzip, chunked\r\n", chunked(packed), TEXT, None),
        ("Content-Encoding: deflate\r\n", zlib.compress(TEXT), TEXT, None),
        ("Content-Encoding: deflate\r\n", deflate(TEXT), TEXT, None),
        ("Content-Encoding: br\r\n", brotli_stored(TEXT), TEXT, None),
        ("Content-Encoding: zstd\r\n", zstd_stored(TEXT), TEXT, None),
        ("Content-Encoding: deflate, gzip\r\n", gzip.compress(deflate(TEXT)), TEXT, None),
        ("Content-Encoding: lzw, gzip\r\n", packed, TEXT, "lzw"),
        (GZIP, b"", b"", None),
    ]
    name = write(rowmill, b"".join(response(URL, it[1], headers=it[0]) for it in cases))
    assert_same(bodies(rowmill, name), [it[1] if it[2] is None else it[2] for it in cases])
    assert fields(rowmill, name, "undecoded") == [(it[3],) for it in cases]


def test_urls_types_and_heads(rowmill):
    records = [
        response("<http://a.example/x y>", b"", mime="Text/HTML ; charset=x"),
        response("http://a.example/\udce9é\x01", b"", status=404),
        record("response", "dns:a.example", b"1.2.3.4", Content_Type="text/dns"),
        record("resource", URL, b"HTTP/1.1 200 X\r\n\r\n", Content_Type="text/plain"),
        record("response", URL, b"no head", Content_Type="application/http; msgtype=response"),
        record("response", URL, b"HTTP/1.0 301\nContent-type:\n a/b\n\nxy"),
        record("request", URL, b"GET / HTTP/1.1\r\n\r\n"),
        response(URL, b"abc").replace(b"\r\n", b"\n", 6).replace(b"WARC/1.0", b"WARC/0.18"),
    ]
    name = write(rowmill, b"".join(records))
    assert fields(rowmill, name, "url", "status", "mime", "length") == [
        ("http://a.example/x%20y", 200, "text/html", 0),
        ("http://a.example/%E9é%01", 404, "text/html", 0),
        ("dns:a.example", None, "text/dns", 7),
        (URL, None, "text/plain", 18),
        (URL, None, None, 7),
        (URL, 301, "a/b", 2),
        (URL, 200, "text/html", 3),
    ]


def test_dates(rowmill):
    good = {
        "2024": 1704067200000,
        "2024-02": 1706745600000,
        "2024-02-03": 1706918400000,
        "2024-02-03T04:05Z": 1706933100000,
        "2024-02-03T04:05:06.123456789Z": 1706933106123,
        "2024-02-03T04:05:06+01:00": 1706929506000,
    }
    bad = {"2008-10-294T05:21:46-0700": 1224505306000, "soon": 0, "1969": 0, "2023-02-30": 0}
    dates = good | bad
    name = write(rowmill, b"".join(response(URL, b"", date=date) for date in dates))
    assert fields(rowmill, name, "timestamp") == [(time,) for time in dates.values()]
    assert rowmill.counters("import", name, "--table=web")["BAD_DATES"] == len(bad)
    stored = [row["timestamp"] for row in rowmill.rows("run", "url-resources", "web")]
    assert stored == sorted(dates.values(), reverse=True)


def test_digests_in_any_spelling(rowmill):
    raw = hashlib.sha1(TEXT).digest()
    spellings = [sha1(TEXT), sha1(TEXT).lower(), "SHA-1:" + base64.b64encode(raw).decode()]
    records = [response(URL, TEXT, WARC_Payload_Digest=it) for it in spellings]
    records += [
        response(URL, chunked(TEXT), headers=CHUNKED, WARC_Payload_Digest="sha1:" + raw.hex()),
        response(URL, b"other", WARC_Payload_Digest=sha1(TEXT)),
        response(URL, TEXT, WARC_Payload_Digest=None),
    ]
    name = write(rowmill, b"".join(records))
    expected = [(sha1(TEXT), True)] * 4 + [(sha1(TEXT), False), (None, None)]
    assert fields(rowmill, name, "digest", "verified") == expected


def test_revisits_get_their_originals(rowmill):
    other, date = "http://b.example/", "2024-01-01T00:00:00Z"
    originals = [response(URL, b"one"), response(other, b"two", WARC_Payload_Digest=None)]
    revisits = [
        revisit(URL, WARC_Payload_Digest=sha1(b"one").lower()),
        revisit("http://c.example/", WARC_Refers_To_Target_URI=other, WARC_Refers_To_Date=date),
        revisit("http://d.example/", WARC_Payload_Digest=sha1(b"lost")),
    ]
    names = write(rowmill, members(revisits), "a.warc.gz"), write(rowmill, b"".join(originals))
    assert bodies(rowmill, *names) == [b"one", b"two", None, b"one", b"two"]
    assert rowmill.counters("import", *names, "--table=both")["REVISITS_UNRESOLVED"] == 1
    for name in names:
        rowmill.run("import", name, "--table=apart")
    for table in "both", "apart":
        assert bodies(rowmill, table) == [b"one", b"one", b"two", b"two", None]
        assert rowmill.rows("get", table, URL)[0]["content:body"] == "one"


DAMAGE = {
    "too short": lambda good: good.replace(b"Content-Length: 4", b"Content-Length: 3"),
    "too long": lambda good: good.replace(b"Content-Length: 4", b"Content-Length: 5"),
    "huge": lambda good: good.replace(b"Content-Length: ", b"Content-Length: 99999999999"),
    "negative": lambda good: good.replace(b"Content-Length: ", b"Content-Length: -"),
    "no number": lambda good: good.replace(b"Content-Length: ", b"Content-Length: x"),
    "no length": lambda good: good.replace(b"Content-Length", b"Other"),
    "no body": lambda good: good[: good.index(b"HTTP/")],
    "no URL": lambda good: good.replace(b"WARC-Target-URI", b"Other"),
    "no type": lambda good: good.replace(b"WARC-Type", b"Other"),
}


@pytest.mark.parametrize("kind", PACKINGS)
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_record_is_a_reject_with_its_offset(rowmill, kind, damage):
    pack, good = PACKINGS[kind], response(URL, TEXT)
    before, bad = pack([good]), pack([DAMAGE[damage](good)])
    name = write(rowmill, before + bad + pack([good, good]), f"a.{kind}")
    place = f"{name}: record at byte {len(before)}: "
    assert place in rowmill.run("import", name, "--table=web", status=1).stderr.decode()
    counters = rowmill.counters("import", name, "--table=web", "--max-rejects=1")
    assert (counters["RECORDS_READ"], counters["RECORDS_STORED"]) == (4, 3)
    assert [line[: len(place)] for line in reasons(rowmill)] == [place]
    assert next(rowmill.folder.glob(f"rowmill-data/rejects/*/1-a.{kind}")).read_bytes() == bad


@pytest.mark.parametrize("kind", PACKINGS)
def test_a_file_cut_anywhere_keeps_its_whole_records(rowmill, kind):
    one = PACKINGS[kind]([response(URL, TEXT)])
    for cut in [1, 3, 9, 40, len(one) // 2, len(one) - 5]:
        name = write(rowmill, one * 2 + one[:cut], f"{cut}.{kind}")
        counters = rowmill.counters("run", "mime-stats", name, "--max-rejects=all")
        assert (counters["RECORDS_READ"], counters["RECORDS_REJECTED"]) == (3, 1), cut


def test_one_member_that_is_cut_off(rowmill):
    one = response(URL, TEXT)
    whole = members([one * 3], level=0)
    start = whole.index(one)
    for cut, stored in (2 * len(one), 1), (2 * len(one) + 99, 2), (3 * len(one) + 3, 2):
        name = write(rowmill, whole[: start + cut], f"{cut}.warc.gz")
        counters = rowmill.counters("import", name, "--table=web", "--max-rejects=1", "--force")
        assert (counters["RECORDS_STORED"], counters["RECORDS_REJECTED"]) == (stored, 1)


def test_a_warcinfo_without_a_length_is_passed_over(rowmill):
    info = record("warcinfo", None, b"a: b\r\n", Content_Length=None)
    for kind, pack in PACKINGS.items():
        assert bodies(rowmill, write(rowmill, pack([info, response(URL, TEXT)]), kind)) == [TEXT]


def crawl(rng, count):
    return [rng.randbytes(rng.choice([0, 50, 3000, 3000, 40_000])) for _ in range(count)]


@pytest.mark.parametrize("setting", SETTINGS)
def test_any_packing_gives_the_same_records(tmp_path, setting):
    rowmill, rng = Rowmill(tmp_path, setting), seeded("packing")
    expected = [*crawl(rng, 60), rng.randbytes(700_000), *crawl(rng, 20)]
    records = [response(f"{URL}{n}", body) for n, body in enumerate(expected)]
    plain, named = b"".join(records), b"\x1f\x8b\x08\x0c\0\0\0\0\0\3\2\0xyname\0"
    pieces = [plain[at : at + 9000] for at in range(0, len(plain), 9000)]
    tail = b"".join(records[10:])
    packings = {
        "plain.warc": plain,
        "members.warc.gz": members(records),
        "padded.warc.gz": b"".join(named + members([it])[10:] + b"\0" * 9 for it in records),
        "whole.warc.gz": members([plain]),
        "pieces.warc.gz": members(pieces),
        "mixed.warc.gz": members(records[:10] + [tail[:5000], tail[5000:]]),
        "a.arc": b"".join(arc(f"{URL} {n}", http(it)) for n, it in enumerate(expected)),
        "a.arc.gz": members(arc(URL, http(body)) for body in expected),
    }
    for name, data in packings.items():
        assert_same(bodies(rowmill, write(rowmill, data, name)), expected)
        lengths = [row["length"] for row in rowmill.rows("run", "url-resources", name)]
        assert lengths == [len(body) for body in expected]


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("kind", PACKINGS)
def test_an_archive_inside_a_capture_is_no_records(tmp_path, setting, kind):
    rowmill, rng = Rowmill(tmp_path, setting), seeded("nested")
    inner = PACKINGS[kind]([response(URL, body, mime="inner/x") for body in crawl(rng, 90)])
    records = [response(URL, b"")] * 5 + [response(URL, inner)] + [response(URL, b"")] * 5
    name = write(rowmill, members(records, 0) if "gz" in kind else b"".join(records), f"a.{kind}")
    for options in [], ["--max-rejects=all"]:
        assert rowmill.rows("run", "mime-stats", name, *options) == [
            {"mime": "text/html", "count": 11}
        ]
    assert rowmill.counters("import", name, "--table=web")["RECORDS_STORED"] == 11


@pytest.mark.parametrize("setting", SETTINGS)
def test_corrupt_members_are_rejected_wherever_they_lie(tmp_path, setting):
    rowmill, rng = Rowmill(tmp_path, setting), seeded("corrupt")
    expected, offsets, data = [], [], bytearray()
    for number, body in enumerate(crawl(rng, 120)):
        member = bytearray(members([response(URL, body)]))
        if number % 7 == 0:
            member[rng.randrange(12, len(member) - 10)] ^= 0x55
            offsets.append(len(data))
        else:
            expected.append(body)
        data += member
    name = write(rowmill, data, "a.warc.gz")
    assert_same(bodies(rowmill, name, options=["--max-rejects=all"]), expected)
    assert [int(line.split()[4][:-1]) for line in reasons(rowmill)] == offsets
    failure = rowmill.run("run", "mime-stats", name, "--max-rejects=9", status=1)
    assert b"more records are bad than --max-rejects=9" in failure.stderr


def test_a_body_that_inflates_past_the_limit(rowmill):
    bomb = gzip.compress(gzip.compress(bytes(16 << 20), 1) * 4096, 1)  # 64 GiB
    twice = "Content-Encoding: gzip, gzip\r\n"
    name = write(rowmill, response(URL, bomb, headers=twice) + response(URL, TEXT))
    failure = rowmill.run("import", name, "--table=web", status=1)
    assert b"record at byte 0: its body inflates to more than the limit of 64 MiB" in failure.stderr
    assert bodies(rowmill, name, options=["--max-rejects=1"]) == [TEXT]
    assert rowmill.rows("run", "mime-stats", name) == [{"mime": "text/html", "count": 2}]


@pytest.mark.parametrize("kind", PACKINGS)
def test_the_ledger_follows_a_growing_archive(rowmill, kind):
    pack, name = PACKINGS[kind], f"a.{kind}"
    first, second = pack([response(URL, b"one")]), pack([response(URL, b"two")])
    for data, stored in (first, 1), (first, 0), (first + second, 1), (first + second, 0):
        write(rowmill, data, name)
        assert rowmill.counters("import", name, "--table=web")["RECORDS_STORED"] == stored
    assert bodies(rowmill, "web") == [b"two", b"one"]
    (rowmill.folder / name).touch()
    copy = write(rowmill, first + second, f"b.{kind}")
    assert b"is a copy of" in rowmill.run("import", copy, "--table=web", status=1).stderr
    write(rowmill, second, name)
    assert b"--replace" in rowmill.run("import", name, "--table=web", status=1).stderr
    rowmill.run("import", name, "--table=web", "--replace")
    assert bodies(rowmill, "web") == [b"two"]


def test_bodies_that_stay_packed_are_cells_like_any_other(rowmill):
    rng = seeded("packed")
    texts = [rng.randbytes(3000).hex().encode() for _ in range(3)] + [bytes(99_999), b"short"]
    records = [response(f"{URL}{n}", text) for n, text in enumerate(texts)]
    records[1] = response(f"{URL}1", chunked(gzip.compress(texts[1])), headers=CHUNKED + GZIP)
    records[2] = response(f"{URL}2", chunked(texts[2], 999), headers=CHUNKED)
    records.append(revisit(f"{URL}5", WARC_Payload_Digest=sha1(texts[0])))
    name = write(rowmill, members(records), "a.warc.gz")
    rowmill.run("import", name, "--table=web")
    stored = b"".join(it.read_bytes() for it in rowmill.folder.glob("*/tables/default/web/*"))
    assert members(records[:1])[1000:1020] in stored
    assert members(records[2:3])[1000:1020] in stored
    rowmill.run("put", "web", f"{URL}6", "content:body=put")
    expected = [text.decode() for text in [*texts, texts[0], b"put"]]
    for command in "check", "compact":
        rowmill.run(command, "web")
        assert_same([row["content:body"] for row in rowmill.rows("scan", "web")], expected)
    assert bodies(rowmill, "web") == [*texts, texts[0]]
    write(rowmill, members(records[:1], level=9), name)
    assert b"--replace" in rowmill.run("import", name, "--table=web", status=1).stderr


def test_a_block_of_packed_bodies_is_read_within_the_budget(rowmill):
    rng = seeded("slices")
    # They shrink to about a twelfth, so that a block holds hundreds.
    texts = [(rng.randbytes(4000).hex() * 8).encode() for _ in range(1000)]
    records = [response(f"{URL}{n // 3:03}", text) for n, text in enumerate(texts)]
    name = write(rowmill, members(records, 6), "a.warc.gz")
    rowmill.run("import", name, "--table=web", "--threads=1")
    job = "run", "page-text", "--input=web", "--output=texts.jsonl", "--memory=64M"
    assert rowmill.stats_alone(*job)["peak_memory_bytes"] < 64 << 20

    for _ in range(2):
        rows = rowmill.rows("scan", "web", "--columns=body", "--max-versions=all")
        found = [cell["value"].encode() for row in rows for cell in row["content:body"][::-1]]
        assert_same(found, texts)
        rowmill.run("compact", "web")


def test_a_job_on_meta_reads_no_content(rowmill):
    """Every stored body is damaged, which any read of one would notice."""
    rng = seeded("content")
    contents = [rng.randbytes(9000) for _ in range(200)]
    name = write(rowmill, b"".join(response(f"{URL}{n}", it) for n, it in enumerate(contents)))
    rowmill.run("import", name, "--table=web")
    commands = [("run", it, "web") for it in ("mime-stats", "url-resources", "domain-stats")]
    commands.append(("scan", "web", "--columns=meta"))
    before = [rowmill.rows(*command) for command in commands]
    damaged = 0
    for segment in rowmill.folder.glob("rowmill-data/tables/default/web/*.seg"):
        data = segment.read_bytes()
        for body in contents:
            damaged += body[4000:4032] in data
            data = data.replace(body[4000:4032], bytes(32))
        segment.chmod(0o644)
        segment.write_bytes(data)
    assert damaged == len(contents)
    assert [rowmill.rows(*command) for command in commands] == before
    rowmill.run("run", "page-text", "web", status=1)


INFO_AND_EXAMPLE = ["warcinfo", "warcinfo", "response", "request", "revisit", "request"]
SAMPLE_TYPES = {
    "aut-example.warc.gz": Counter(warcinfo=1, response=299, request=261, metadata=261),
    "aut-issue-493.warc": Counter(warcinfo=2, response=10, request=15, revisit=5),
    "fastwarc-clueweb-quirk.warc.gz": ["warcinfo"] + ["response"] * 29,
    "fastwarc-warcfile.warc.gz": Counter(warcinfo=1, request=17, response=16, metadata=16),
    "jwarc-cc.warc.gz": ["response"],
    "warcio-example-bad-non-chunked.warc.gz": INFO_AND_EXAMPLE,
    "warcio-example-iana.org-chunked.warc": ["warcinfo", "response", "request"],
    "warcio-example-resource.warc.gz": ["warcinfo", "warcinfo", "resource"],
    "warcio-example-space-in-url.arc": ["filedesc", "response"],
    "warcio-example-wget-bad-target-uri.warc.gz": Counter(
        warcinfo=1, request=1, response=1, metadata=1, resource=2
    ),
    "warcio-example.arc": ["filedesc", "response"],
    "warcio-example.arc.gz": ["filedesc", "response"],
    "warcio-example.warc": INFO_AND_EXAMPLE,
    "warcio-example.warc.gz": INFO_AND_EXAMPLE,
}
ALL = ["--input-format=warc-records"]


@pytest.mark.parametrize("name", SAMPLE_TYPES)
def test_samples_have_their_records(rowmill, test_data, name):
    path, expected = test_data / "warc" / name, SAMPLE_TYPES[name]
    types = [kind for (kind,) in fields(rowmill, path, "type", options=ALL)]
    assert (Counter(types) if isinstance(expected, Counter) else types) == expected
    captures = sum(kind in ("response", "resource", "revisit") for kind in types)
    assert rowmill.counters("import", path, "--table=web")["RECORDS_STORED"] == captures
    for module in "mime-stats", "url-resources", "domain-stats", "link-graph", "page-text":
        from_file, from_table = (rowmill.rows("run", module, it) for it in (path, "web"))
        assert sorted(map(json.dumps, from_file)) == sorted(map(json.dumps, from_table))


def test_the_toolkit_s_crawl(rowmill, test_data):
    path = test_data / "warc/aut-example.warc.gz"
    rows = rowmill.rows("run", "url-resources", path)
    assert [row["url"] for row in rows[:3]] == [
        "dns:www.archive.org",
        "http://www.archive.org/robots.txt",
        "http://www.archive.org/",
    ]
    assert rows[2]["timestamp"] == 1209588506000
    assert len({row["url"] for row in rows}) == 299
    assert Counter(row["status"] for row in rows) == {200: 214, 301: 2, 302: 5, 404: 40, None: 38}
    assert {row["mime"]: row["count"] for row in rowmill.rows("run", "mime-stats", path)} == {
        "text/html": 140,
        "text/plain": 37,
        "image/gif": 29,
        "image/jpeg": 18,
        "text/xml": 9,
        "image/png": 8,
        "application/x-javascript": 8,
        "application/x-shockwave-flash": 8,
        "text/css": 4,
        "text/dns": 38,
    }
    pages = [(row["domain"], row["pages"]) for row in rowmill.rows("run", "domain-stats", path)]
    assert pages[:3] == [("archive.org", 91), ("deadlists.com", 2), ("hideout.com.br", 1)]
    assert pages[3][1] == 0


def test_samples_have_their_contents(rowmill, test_data):
    def sample(name):
        return test_data / "warc" / name

    texts = [row["text"] for row in rowmill.rows("run", "page-text", sample("aut-issue-493.warc"))]
    assert texts[:2] == ["makkaronisch fuer niedlich", "makkaronisch fuer niedlich die melodie"]
    kinds = Counter(fields(rowmill, sample("aut-issue-493.warc"), "type", "mime"))
    assert (kinds["response", "text/html"], kinds["response", "image/gif"]) == (5, 5)
    for end in (
        ".warc",
        ".warc.gz",
        ".arc",
        ".arc.gz",
        "-space-in-url.arc",
        "-bad-non-chunked.warc.gz",
    ):
        found = bodies(rowmill, sample(f"warcio-example{end}"))
        assert {b"Example Domain" in body for body in found} == {True}, end
    ((url,),) = fields(rowmill, sample("warcio-example-space-in-url.arc"), "url")
    assert url.endswith("Examples From The Live Web&IsPopUp=False")
    iana = sample("warcio-example-iana.org-chunked.warc")
    assert fields(rowmill, iana, "offset", options=ALL) == [(0,), (405,), (8379,)]
    assert bodies(rowmill, iana)[0].startswith(b"<!doctype html>")
    resource = sample("warcio-example-resource.warc.gz")
    assert fields(rowmill, resource, "offset", options=ALL) == [(0,), (361,), (802,)]
    assert fields(rowmill, resource, "mime", "length") == [("text/html", 1303)]
    wget = sample("warcio-example-wget-bad-target-uri.warc.gz")
    assert fields(rowmill, wget, "type", "url")[0] == ("response", "http://example.com/")
    heads = fields(rowmill, sample("fastwarc-warcfile.warc.gz"), "record", options=ALL)
    assert len({head.split("WARC-Record-ID: ")[1].split()[0] for (head,) in heads}) == 50
    clueweb = sample("fastwarc-clueweb-quirk.warc.gz")
    assert fields(rowmill, clueweb, "mime", "undecoded") == [("text/html", None)] * 29
    assert rowmill.counters("import", clueweb, "--table=web")["BAD_DATES"] == 29


@pytest.mark.parametrize(
    ("name", "left", "reason"),
    [
        ("fastwarc-clipped.warc.gz", [], "0: the file ends inside it"),
        (
            "warcio-example-trunc.warc",
            [("warcinfo",), ("warcinfo",), ("request",)],
            "1197: it does not end at its stated length",
        ),
    ],
)
def test_damaged_samples(rowmill, test_data, name, left, reason):
    path = test_data / "warc" / name
    assert fields(rowmill, path, "type", options=[*ALL, "--max-rejects=1"]) == left
    assert reasons(rowmill) == [f"{path}: record at byte {reason}"]
