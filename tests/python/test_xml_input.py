"""XML input against lxml, in files of many splits."""

import pytest
from helpers import SETTINGS, Rowmill, assert_same, seeded
from lxml import etree

WORDS = [
    "a",
    "é",
    "雪",
    " ",
    "\r\n",
    "\t",
    ">",
    "/>",
    "&amp;",
    "&lt;",
    "&#x1F600;",
    "&#10;",
    "&quot;",
]
ASIDES = ["<!-- </item> <item> -->", "<?note <item> ?>", "<![CDATA[</item> & \r\n]]>"]
PATHS = [
    "item/name",
    "/item/@note",
    "item/part/item/@note",
    "item/x:tag",
    "item/part[2]",
    "count(item//item)",
    "item/*[last()]/@note",
    "concat(item/x:tag[1]/@x:note,name(item/*[1]))",
]


def text(rng, words):
    return "".join(rng.choices(words, k=rng.randrange(4)))


def element(rng, name, depth, attributes=""):
    for attribute in ("note", "x:note"):
        if rng.random() < 0.3:
            quote = rng.choice("\"'")
            attributes += f"\n {attribute} = {quote}{text(rng, WORDS)}{quote}"
    if rng.random() < 0.1:
        return f"<{name}{attributes}/>"
    names = rng.choices(["name", "part", "item", "items", "x:tag"], k=rng.randrange(4 - depth))
    parts = [element(rng, child, depth + 1) for child in names]
    parts.insert(rng.randrange(len(parts) + 1), text(rng, WORDS + ASIDES))
    return f"<{name}{attributes}>{''.join(parts)}</{name}{rng.choice(['', ' '])}>"


def document(rng, count):
    records = [element(rng, "item", 0, f' id="{n:06}"') for n in range(count)]
    body = "".join(record + text(rng, [*ASIDES, "\n", "<itemised/>"]) for record in records)
    head = '<?xml version="1.0"?><!DOCTYPE items [<!ENTITY e "<item>">]>'
    return f'{head}<items xmlns:x="x"><list>{body}</list></items><!-- </item> -->'.encode()


def string_of(node):
    return node.xpath("string()") or None


def as_object(node):
    members = {}
    for name, value in node.items():
        members.setdefault(name.replace("{x}", "x:"), []).append(value or None)
    for child in node.iterchildren("*"):
        is_plain = not child.attrib and child.find("*") is None
        members.setdefault(child.tag.replace("{x}", "x:"), []).append(
            string_of(child) if is_plain else as_object(child)
        )
    if "".join(node.xpath("text()")).strip(" \t\r\n"):
        members["#text"] = [string_of(node)]
    return {name: values if len(values) > 1 else values[0] for name, values in members.items()}


@pytest.mark.parametrize("setting", SETTINGS, ids=lambda setting: setting[1])
def test_every_value_arrives(tmp_path, setting):
    data, rowmill = document(seeded(setting), 4000), Rowmill(tmp_path, setting)
    (tmp_path / "in.xml").write_bytes(data)
    records = etree.fromstring(data).findall("list/item")

    rowmill.run("import", "in.xml", "--record-tag=item", "--table=t", "--key=id")
    assert_same(
        [{k.removeprefix("info:"): v for k, v in row.items()} for row in rowmill.rows("scan", "t")],
        [{k: v for k, v in as_object(record).items() if v is not None} for record in records],
    )


def test_xpath_starts_above_the_record(tmp_path):
    data = document(seeded("xpath"), 2000)
    (tmp_path / "in.xml").write_bytes(data)
    expected = []
    for record in etree.fromstring(data).findall("list/item"):
        above = etree.Element("above", nsmap={"x": "x"})
        above.append(record)
        values = [above.xpath(f"string({p.lstrip('/')})", namespaces={"x": "x"}) for p in PATHS]
        expected.append([value or None for value in values])

    by = ",".join(f'"{path}"' for path in ["id", *PATHS])
    rows = Rowmill(tmp_path).rows("group", "in.xml", "--record-tag=item", f"--by={by}")
    assert_same([[row[path] for path in PATHS] for row in rows], expected)


def test_a_file_cut_anywhere_fails(tmp_path):
    data = b'<s><r id="1"><a><![CDATA[x]]></a></r><!-- c --><r id="2"/></s>'
    for size in range(1, len(data)):
        (tmp_path / "in.xml").write_bytes(data[:size])
        call = ["group", "in.xml", "--record-tag=r", "--by=id", "--max-rejects=all"]
        assert b"cut short" in Rowmill(tmp_path).run(*call, status=1).stderr
