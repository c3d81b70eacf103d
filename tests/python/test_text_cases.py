"""The JSON, XML and log files that were not made for these tests, with their known answers."""

import json

import pytest
from helpers import Rowmill


@pytest.mark.parametrize(
    ("name", "key", "options"),
    [
        ("big_integers.jsonl", "id", []),
        ("bad_line_in_middle.jsonl", "id", []),
        ("self_closing_rows.xml", "id", ["--record-tag=row"]),
        ("escaped_quote_agent.log", "host", ["--timestamp=time"]),
    ],
)
def test_case(tmp_path, test_data, name, key, options):
    rowmill = Rowmill(tmp_path)
    case = json.loads((test_data / "inputs/expected.json").read_text())[name]
    job = ["import", test_data / "inputs" / name, "--table=t", f"--key={key}", *options]
    for line in case["rejected_lines"]:
        assert f"{name}:{line}: " in rowmill.run(*job, status=1).stderr.decode()
    rowmill.run(*job, f"--max-rejects={len(case['rejected_lines'])}")

    expected = sorted(case["records"], key=lambda record: record[key])
    for row, record in zip(rowmill.rows("scan", "t", "--max-versions=all"), expected, strict=True):
        stored = {key: row.pop(key)}
        for column, (cell,) in row.items():
            stored |= {column.removeprefix("info:"): cell["value"], "time_ms": cell["timestamp"]}
        assert {field: stored[field] for field in record} == record


def test_kijis_files(tmp_path, test_data):
    rowmill, folder = Rowmill(tmp_path), test_data / "kiji/import"
    people = [["Alice", None, 1], ["Bob", "415-555-4161", 1], ["John", "202-555-9876", 1]]

    def groups(name, *options):
        return [list(row.values()) for row in rowmill.rows("group", folder / name, *options)]

    assert groups("TestJSONImportInput.txt", "--input-format=json", "--by=first,phone") == people
    for by in ("user/@id,user/phone", "first,phone"):
        xml = ["--input-format=xml", "--record-tag=user", f"--by={by}"]
        assert groups("TestXMLImportInput.txt", *xml) == people
    assert groups("TestCommonLog.log", "--by=AUTHUSER,STATUS") == [
        ["aaron", 200, 1],
        ["frank", 200, 2],
    ]
