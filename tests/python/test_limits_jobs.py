"""The limits on jobs, windows and triples, each at its value and just past it."""

import os
from pathlib import Path

import warcs
from limits import MIB, limit, listed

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


@limit(2000, "2 GiB", past=2100, costly=True)
def test_output_of_one_batch(db, n):
    db.load(db.write("in.csv", "v\n", listed("#", n, "\n")))
    db.run("produce", "t", f"--producer={EXTREMES}", f"-Dn={MIB}")
    assert db.rows("group", "t", "--agg=count:long") == [{"count_long": n}]


@limit(256 * MIB, "more than 256 MiB", past=258 * MIB, costly=True)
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


@limit(10, "too much backtracking", past=60)
def test_regex_backtracking(db, n):
    db.load(db.write("in.csv", "v\n", "a" * n, "cb\n"))
    db.run("produce", "t", "--producer=regex", "--from=v", "--to=info:w", "--regex=((?:a|aa)+b|.*)")
    assert db.rows("scan", "t")[0]["info:w"] == "a" * n + "cb"


@limit(50000, "8 MiB of stack", past=2000000)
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


def load_triples(db, name, *text):
    db.run("triples", "load", db.write(name, *text))
    return db.run("triples", "dump").stdout


def query(db, text):
    load_triples(db, "in.nt", '<e:a> <e:p> "7" .\n')
    return db.rows("triples", "query", "--file=" + db.write("query.rq", text))


@limit(64 * MIB, "64 MiB", costly=True)
def test_term(db, n):
    assert load_triples(db, "in.ttl", '<e:a> <e:p> "', "x" * n, '" .\n').count(b"x") == n


@limit(128 * MIB, "more than 128 MiB", past=140 * MIB, costly=True)
def test_line_of_triples(db, n):
    assert load_triples(db, "in.nt", "<e:a> <e:p> <e:b> .\n".rjust(n)) == b"<e:a> <e:p> <e:b> .\n"


@limit(500, "500", past=100000)
def test_nesting_in_turtle(db, n):
    dump = load_triples(db, "in.ttl", "<e:a> <e:p> ", "[ <e:p> " * n, "7", "]" * n, " .")
    assert dump.count(b"\n") == n + 1


@limit(4 * MIB, "4 MiB")
def test_query_size(db, n):
    assert query(db, "SELECT ?o { ?s ?p ?o }".rjust(n)) == [{"o": "7"}]


@limit(10000, "10000 words and marks")
def test_words_of_a_query(db, n):
    # Fifteen, two more for each further item, and one for a dot.
    items = listed('"#"', (n - 15) // 2 + 1)
    assert query(db, f"SELECT ?o {{ ?s ?p ?o {'.' * (1 - n % 2)} FILTER(?o IN ({items})) }}") == [
        {"o": "7"}
    ]


@limit(128, "128 variables")
def test_variables(db, n):
    assert query(db, f"SELECT ?o0 {{ {listed('<e:a> <e:p> ?o# .', n, ' ')} }}") == [{"o0": "7"}]


@limit(256, "256 patterns")
def test_patterns(db, n):
    assert query(db, f"SELECT ?o {{ {'<e:a> <e:p> ?o . ' * n} }}") == [{"o": "7"}]


@limit(64, "64 deep")
def test_nesting_of_a_query(db, n):
    unions = "{ ?s ?p 0 } UNION { " * (n - 1)
    assert query(db, f"SELECT ?o {{ {unions} ?s ?p ?o {'}' * n}") == [{"o": "7"}]


@limit(256, "256 operators")
def test_operators(db, n):
    assert query(db, f"SELECT (1{' + 1' * n} AS ?n) {{}}") == [{"n": n + 1}]


@limit(17 * 10**19, "1.7e20", past=171 * 10**18)
def test_integers_of_a_query(db, n):
    assert query(db, f"SELECT (STR({n // 1000} * 1000) AS ?n) {{}}") == [{"n": str(n)}]


def aggregate(db, texts, size, what):
    db.write("in.nt", *(f'<e:a> <e:p> "{i:0{size}}" .\n' for i in range(texts)))
    db.run("triples", "load", "in.nt")
    return db.rows("triples", "query", f"SELECT ({what} AS ?n) {{ ?s ?p ?o }}", "--memory=64M")


@limit(64, "more than 64 MiB", costly=True)
def test_group_concat(db, n):
    assert aggregate(db, n, MIB, 'STRLEN(GROUP_CONCAT(?o; SEPARATOR=""))') == [{"n": n * MIB}]


@limit(10000, "raise --memory", past=200000, costly=True)
def test_distinct_values_of_a_group(db, n):
    assert aggregate(db, n, 400, "COUNT(DISTINCT ?o)") == [{"n": n}]
