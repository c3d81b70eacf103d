"""The limits on triples and SPARQL, each at its value and just past it."""

from pathlib import Path

from limits import MIB, Trial, limit, listed

PARTS = Path(__file__).resolve().parent.parent / "modules/triples.c"


def load_triples(db, name, *text):
    db.run("triples", "load", db.write(name, *text))
    return db.run("triples", "dump").stdout


def query(db, text):
    load_triples(db, "in.nt", '<e:a> <e:p> "7" .\n')
    return db.rows("triples", "query", "--file=" + db.write("query.rq", text))


@limit(64 * MIB, "64 MiB", costly=True)
def test_term(db, n):
    assert load_triples(db, "in.ttl", '<e:a> <e:p> "', "x" * n, '" .\n').count(b"x") == n


@limit(128 * MIB, "more than 128 MiB", past=129 * MIB, costly=True)
def test_line_of_triples(db, n):
    assert load_triples(db, "in.nt", "<e:a> <e:p> <e:b> .\n".rjust(n)) == b"<e:a> <e:p> <e:b> .\n"


@limit(500, "500", past=2000)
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


@limit(18000, "raise --memory", past=24000, costly=True)
def test_distinct_values_of_a_group(db, n):
    assert aggregate(db, n, 400, "COUNT(DISTINCT ?o)") == [{"n": n}]


@limit(64 * MIB, "more than 64 MiB", costly=True)
def test_replace(db, n):
    load_triples(db, "in.ttl", '<e:a> <e:p> "a', "x" * (n - 3), '" .\n')
    text = 'SELECT (STRLEN(REPLACE(?o, "a", "bcd")) AS ?n) { ?s ?p ?o }'
    assert db.rows("triples", "query", text) == [{"n": n}]


def test_digits_past_the_last_place_are_cut_off(tmp_path):
    last, further = (f"0.{'1'.rjust(places, '0')}" for places in (18, 19))
    text = f"SELECT (STR({last} + 0) AS ?last) (STR({further} + 1) AS ?further) {{}}"
    assert query(Trial(tmp_path), text) == [{"last": last, "further": "1"}]


@limit(27, "the answer to a query is too large")
def test_answer_to_a_part(db, n):
    db.write("in.nt", *(f'<e:{i}> <e:p> "{"x" * MIB}" .\n' for i in range(n)))
    db.run("triples", "load", "in.nt")
    job = db.write("in.csv", "url,text\na,b\n"), f"--mapper={PARTS}:look-up", "--memory=64M"
    assert len(db.rows("mapreduce", *job, "-Dquery=SELECT ?s ?o { ?s ?p ?o }")) == n
