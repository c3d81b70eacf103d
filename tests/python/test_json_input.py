"""JSON input against Python's json, in files of many splits."""

import json

import pytest
from helpers import SETTINGS, Rowmill, assert_same, seeded

PIECES = ["a", "é", "雪", "😀", '"', "\\", "\\\\", "\n", "\0", "}", "]", "{", ",", " ", "long" * 9]


def text(rng):
    return "".join(rng.choices(PIECES, k=rng.randrange(7)))


def value(rng, depth=0):
    kind = rng.randrange(7 if depth < 3 else 5)
    if kind == 5:
        return [value(rng, depth + 1) for _ in range(rng.randrange(4))]
    if kind == 6:
        return {text(rng): value(rng, depth + 1) for _ in range(rng.randrange(4))}
    return [None, rng.random() < 0.5, rng.randrange(-999, 999), rng.random(), text(rng)][kind]


def record(rng, number):
    members = [
        ("id", f"{number:06}"),
        ("text", text(rng)),
        ("long", rng.randrange(-(2**63), 2**63)),
        ("real", rng.randrange(10**6) / 8),
        ("flag", rng.choice([True, False, None])),
        ("any", value(rng)),
        ("nest", {"x": text(rng), "y": [value(rng)]}),
    ]
    members[1:] = [member for member in members[1:] if rng.random() < 0.9]
    if rng.random() < 0.2:
        rng.shuffle(members)
    return dict(members + [("late", 1)] * (number == 4321))


def dump(rng, item, **options):
    marks = rng.choice([(",", ":"), (", ", ": "), (" ,", " :\t")])
    return json.dumps(item, ensure_ascii=rng.random() < 0.5, separators=marks, **options)


LAYOUTS = {
    "lines": lambda rng, items: "".join(
        dump(rng, item) + rng.choice(["\n", "\r\n", " \n\n"]) for item in items
    ),
    "array": lambda rng, items: "\ufeff" + dump(rng, items),
    "pretty array": lambda rng, items: "\n" + dump(rng, items, indent=2) + "\n",
    "pretty objects": lambda rng, items: "\n".join(dump(rng, item, indent=1) for item in items),
}


def as_row(item):
    return {
        name if name == "id" else f"info:{name}": cell
        for name, cell in item.items()
        if cell is not None
    }


@pytest.mark.parametrize(
    ("layout", "setting"), list(zip(LAYOUTS, SETTINGS * 2, strict=False)), ids=list(LAYOUTS)
)
def test_every_value_arrives(tmp_path, layout, setting):
    rng, rowmill = seeded(layout), Rowmill(tmp_path, setting)
    items = [record(rng, number) for number in range(6000)]
    (tmp_path / "in.json").write_bytes(LAYOUTS[layout](rng, items).encode())

    rowmill.run("import", "in.json", "--table=t", "--key=id")
    assert_same(rowmill.rows("scan", "t"), [as_row(item) for item in items])
    assert_same(
        [row["nest.x"] for row in rowmill.rows("group", "in.json", "--by=id,nest.x")],
        [item.get("nest", {}).get("x") for item in items],
    )


def is_good(line):
    def refuse(_):
        raise ValueError

    def distinct(members):
        return dict(members) if len(dict(members)) == len(members) else refuse(members)

    try:
        item = json.loads(line.decode(), parse_constant=refuse, object_pairs_hook=distinct)
        json.dumps(item, ensure_ascii=False).encode()
    except ValueError:
        return False
    return isinstance(item, dict) and not any("\0" in name for name in item)


def test_damaged_lines_are_judged_as_python_judges_them(tmp_path):
    rng, rowmill, lines = seeded("damage"), Rowmill(tmp_path), []
    for number in range(8000):
        line = bytearray(dump(rng, {"n": number, "v": [value(rng), record(rng, 0)]}).encode())
        at = rng.randrange(line.index(b"["), len(line))
        line[at : at + rng.randrange(2)] = rng.choices(b'"\\,:{}[] 0-.eun\xc3\x01', k=number % 2)
        lines.append(bytes(line) + b"\n")
    (tmp_path / "in.jsonl").write_bytes(b"".join(lines))

    good = rowmill.rows("group", "in.jsonl", "--by=n", "--types=n:long", "--max-rejects=all")
    assert_same([row["n"] for row in good], [n for n, line in enumerate(lines) if is_good(line)])
    (rejects,) = tmp_path.glob("rowmill-data/rejects/*/*.jsonl")
    assert rejects.read_bytes() == b"".join(line for line in lines if not is_good(line))


def test_a_bad_record_far_into_an_array_has_its_line(tmp_path):
    lines = json.dumps([{"id": n, "v": n} for n in range(40_000)], indent=1).splitlines()
    at = lines.index('  "v": 31234')
    lines[at] = '  "v": NaN'
    (tmp_path / "in.json").write_text("\n".join(lines))
    failed = Rowmill(tmp_path).run("import", "in.json", "--table=t", status=1)
    assert f"in.json:{at - 1}: not JSON: found NaN".encode() in failed.stderr
