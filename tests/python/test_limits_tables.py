"""The limits on tables and their definitions, each at its value and just past it."""

import json

from limits import KIB, MIB, limit, listed

LONGEST = 2**63 - 1


def create(db, inside, key=""):
    db.ddl(f"CREATE TABLE t {key} WITH LOCALITY GROUP g ({inside});")


@limit(200, "up to 200 letters")
def test_table_name(db, n):
    db.run("import", db.write("in.csv", "v\n1\n"), "--table=" + "t" * n)
    assert db.count("t" * n) == 1


@limit(200, "up to 200 letters")
def test_instance_name(db, n):
    db.run("install", "--kiji=" + "i" * n)
    db.run("import", db.write("in.csv", "v\n1\n"), f"--table={'i' * n}/t")
    assert db.count("i" * n + "/t") == 1


@limit(1024, "at most 1024 locality groups")
def test_locality_groups(db, n):
    db.ddl("CREATE TABLE t WITH " + listed('LOCALITY GROUP g# (FAMILY f# (c# "int"))', n) + ";")
    db.run("put", "t", "k", f"c{n - 1}=7")
    assert db.rows("scan", "t") == [{"key": "k", f"f{n - 1}:c{n - 1}": 7}]


@limit(4096, "4096 families")
def test_families(db, n):
    create(db, listed('MAP TYPE FAMILY f# "int"', n))
    db.run("put", "t", "k", f"f{n - 1}:q=7")
    assert db.rows("scan", "t") == [{"key": "k", f"f{n - 1}": {"q": 7}}]


@limit(16384, "at most 16384 columns")
def test_columns(db, n):
    create(db, "FAMILY f (" + listed('c# "int"', n) + ")")
    db.run("put", "t", "k", f"c{n - 1}=7")
    assert db.rows("scan", "t") == [{"key": "k", f"f:c{n - 1}": 7}]


@limit(64, "at most 64 components")
def test_components_by_ddl(db, n):
    create(db, 'FAMILY f (c "int")', f"ROW KEY FORMAT ({listed('k# INT', n)})")
    db.run("put", "t", f"[{listed('#', n)}]", "c=7")
    assert len(db.rows("scan", "t")[0]) == n + 1


@limit(64, "at most 64 components")
def test_components_by_import(db, n):
    path = db.write("in.csv", listed("k#", n), "\n", listed("#", n), "\n")
    assert db.load(path, "--key=" + listed("k#", n)) == [{f"k{i}": str(i) for i in range(n)}]


@limit(64 * KIB, "65536")
def test_component_by_import(db, n):
    assert db.load(db.write("in.csv", "k\n", "x" * n, "\n"), "--key=k") == [{"k": "x" * n}]


@limit(64 * KIB, "the limit is 65536")
def test_component_by_put(db, n):
    create(db, 'FAMILY f (c "int")')
    db.run("put", "t", "x" * n, "c=7")
    assert db.rows("get", "t", "x" * n) == [{"key": "x" * n, "f:c": 7}]


@limit(64 * KIB, "at most 65536 bytes")
def test_qualifier(db, n):
    create(db, 'MAP TYPE FAMILY f "int"')
    db.run("put", "t", "k", f"f:{'q' * n}=7")
    assert db.rows("scan", "t") == [{"key": "k", "f": {"q" * n: 7}}]


@limit(64 * KIB, "at most 65536 bytes")
def test_column_name(db, n):
    create(db, f'FAMILY f ({"c" * n} "int")')
    db.run("put", "t", "k", "c" * n + "=7")
    assert db.rows("scan", "t") == [{"key": "k", "f:" + "c" * n: 7}]


@limit(64 * KIB, "at most 65536 bytes")
def test_field_name(db, n):
    assert db.load(db.write("in.csv", "c" * n, "\n7\n")) == [{"row": 1, "c" * n: 7}]


def put_at(db, timestamp):
    create(db, 'FAMILY f (c "int")')
    db.run("put", "t", "k", "c=7", f"--timestamp={timestamp}")
    assert db.rows("scan", "t", "--max-versions=all")[0]["f:c"][0]["timestamp"] == timestamp


def import_at(db, timestamp):
    path = db.write("in.csv", f"k,at,c\nk,{timestamp},7\n")
    db.run("import", path, "--table=t", "--key=k", "--timestamp=at", "--time-unit=ms")
    assert db.rows("scan", "t", "--max-versions=all")[0]["info:c"][0]["timestamp"] == timestamp


test_latest_put = limit(LONGEST - 1, "is too large")(put_at)
test_earliest_put = limit(0, "1970", past=-1)(put_at)
test_latest_import = limit(LONGEST - 1, "is too large")(import_at)
test_earliest_import = limit(0, "1970", past=-1)(import_at)


@limit(LONGEST, "64 bits")
def test_counter(db, n):
    create(db, "FAMILY f (c COUNTER)")
    db.run("increment", "t", "k", "c", n - 5)
    db.run("increment", "t", "k", "c", 5)
    assert db.rows("scan", "t") == [{"key": "k", "f:c": n}]


@limit(LONGEST, "64 bits")
def test_sum(db, n):
    assert db.rows("group", db.write("in.csv", f"v\n{n - 5}\n9\n-4\n"), "--agg=sum:v") == [
        {"sum_v": n}
    ]


@limit(64 * MIB, "at most 64 MiB")
def test_script_size(db, n):
    assert "default" in db.ddl("SHOW INSTANCES;".rjust(n))


@limit(16, "at most 16 deep")
def test_scripts_that_load_scripts(db, n):
    for level in range(2, n):
        db.write(f"{level}.ddl", f"LOAD FROM FILE '{level + 1}.ddl';")
    db.write(f"{n}.ddl", "SHOW INSTANCES;")
    assert "default" in db.ddl("LOAD FROM FILE '2.ddl';")


def put_nested(db, schema, depth):
    create(db, f"FAMILY f (c {schema})")
    value = "[" * depth + "7" + "]" * depth
    db.run("put", "t", "k", "c=" + value)
    assert db.rows("scan", "t") == [{"key": "k", "f:c": json.loads(value)}]


@limit(64, "at most 64 deep")
def test_nesting_of_avro_types(db, n):
    put_nested(db, "AVRO " + "array<" * (n - 1) + "int" + ">" * (n - 1), n - 1)


@limit(256, "more than 256 levels")
def test_nesting_of_schemas(db, n):
    put_nested(db, '{"type":"array","items":' * n + '"int"' + "}" * n, n)


@limit(4096, "at most 4096 named types")
def test_named_types(db, n):
    fields = listed('{"name":"f#","type":{"type":"enum","name":"E#","symbols":["A"]}}', n - 1)
    create(db, f'FAMILY f (c {{"type":"record","name":"R","fields":[{fields}]}})')
    value = {f"f{i}": "A" for i in range(n - 1)}
    db.run("put", "t", "k", "c=" + json.dumps(value))
    assert db.rows("scan", "t") == [{"key": "k", "f:c": value}]


@limit(200, "at most 200 characters")
def test_class_name(db, n):
    name = "a." + "B" * (n - 2)
    schema = {"type": "enum", "name": name, "symbols": ["A"]}
    db.run("register-schema", db.write("a.avsc", json.dumps(schema)))
    assert name in db.ddl("SHOW CLASSES;")


@limit(-LONGEST - 1, "64 bits", past=-LONGEST - 2)
def test_negative_counter(db, n):
    create(db, "FAMILY f (c COUNTER)")
    db.run("increment", "t", "k", "c", "--", n + 5)
    db.run("increment", "t", "k", "c", "--", -5)
    assert db.rows("scan", "t") == [{"key": "k", "f:c": n}]


@limit(-LONGEST - 1, "64 bits", past=-LONGEST - 2)
def test_negative_sum(db, n):
    path = db.write("in.csv", f"v\n{n + 5}\n-9\n4\n")
    assert db.rows("group", path, "--agg=sum:v") == [{"sum_v": n}]


@limit(64 * MIB, "at most 64 MiB")
def test_schema_size(db, n):
    schema = json.dumps({"type": "enum", "name": "a.B", "symbols": ["A"]})
    db.run("register-schema", db.write("a.avsc", schema.rjust(n)))
    assert "a.B" in db.ddl("SHOW CLASSES;")


def create_by_layout(db, size=0, schema='"int"'):
    family = f'{{name: "f", map_schema: {{type: "INLINE", value: {json.dumps(schema)}}}}}'
    layout = f"""{{name: "t", version: "layout-1.1", keys_format: {{encoding: "RAW"}},
        locality_groups: [{{name: "g", in_memory: false, max_versions: 1, ttl_seconds: 999,
                            compression_type: "NONE", families: [{family}]}}]}}"""
    db.run("create-table", "t", "--layout=" + db.write("t.json", layout.rjust(size)))
    assert "family: f" in db.ddl("DESCRIBE t;")


test_layout_size = limit(64 * MIB, "at most 64 MiB")(create_by_layout)


@limit(256, "more than 256 levels")
def test_nesting_in_a_layout(db, n):
    create_by_layout(db, schema='{"type":"array","items":' * n + '"int"' + "}" * n)


@limit(256, "more than 256 levels")
def test_nesting_of_a_value_in_json(db, n):
    chain = {"type": "record", "name": "L", "fields": [{"name": "n", "type": ["null", "L"]}]}
    create(db, f"FAMILY f (c {json.dumps(chain)})")
    db.run("put", "t", "k", "c=" + '{"n":' * n + "null" + "}" * n)
    assert db.run("scan", "t").stdout.count(b'"n"') == n
