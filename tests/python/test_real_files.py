"""Files that were not made for these tests, with their known answers."""

import csv
import json
import re
from collections import Counter
from pathlib import Path

import pytest
from helpers import Rowmill, assert_same

OUI = Path("/usr/share/ieee-data/oui.csv")


@pytest.mark.parametrize(
    "name",
    [
        "bom_quoted_header.csv",
        "quote_in_unquoted_field.csv",
        "mixed_line_endings.csv",
        "leading_zeros.csv",
        "three_members.csv.gz",
        "cut_off_last_row.csv",
        "fractional_seconds.csv",
        "same_key_same_time.csv",
    ],
)
def test_csv_case(tmp_path, test_data, name):
    rowmill, path = Rowmill(tmp_path), test_data / "inputs" / name
    case = json.loads((test_data / "inputs/expected.json").read_text())[name]
    timed = "ts_ms" in case["records"][0]
    job = ["import", path, "--table=t", "--key=id", "--types=amount:long"]
    for line in case["rejected_lines"]:
        assert f"{name}:{line}: " in rowmill.run(*job, status=1).stderr.decode()
    rowmill.run(*job, f"--max-rejects={len(case['rejected_lines'])}", *["--timestamp=ts"] * timed)

    stored = [
        {"id": row["id"], "name": name["value"], "amount": amount["value"]}
        | ({"ts_ms": amount["timestamp"]} if timed else {})
        for row in rowmill.rows("scan", "t", "--max-versions=all")
        for name, amount in zip(row["info:name"][::-1], row["info:amount"][::-1], strict=True)
    ]
    assert stored == sorted(case["records"], key=lambda r: (r["id"], r.get("ts_ms")))

    totals = Counter()
    for record in case["records"]:
        totals[record["id"]] += record["amount"]
    job = ["group", path, "--by=id", "--agg=sum:amount", "--types=amount:long", "--max-rejects=1"]
    assert {row["id"]: row["sum_amount"] for row in rowmill.rows(*job)} == totals


def test_the_main_job_on_the_ieee_registry(tmp_path):
    """The file is that of the ieee-data package, whose versions differ."""
    rowmill = Rowmill(tmp_path)
    with OUI.open(encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file))
    newest = {record["Assignment"]: record for record in records}
    assert "002272" in newest and any("\n" in r["Organization Address"] for r in records)

    rowmill.run("import", OUI, "--table=oui", "--key=Assignment")
    assert_same(
        [
            {c.removeprefix("info:"): v for c, v in row.items()}
            for row in rowmill.rows("scan", "oui")
        ],
        [{c: v for c, v in newest[key].items() if v} for key in sorted(newest)],
    )
    for source, rows in [("oui", newest.values()), (OUI, records)]:
        groups = rowmill.rows("group", source, "--by=Organization Name")
        assert {group["Organization Name"]: group["count"] for group in groups} == Counter(
            row["Organization Name"] for row in rows
        )

    pattern = r"(?s).* ([A-Z]{2}) [^A-Z]*"
    job = ["produce", "oui", "--producer=regex", "--from=Organization Address"]
    rowmill.run(*job, "--to=derived:country", f"--regex={pattern}")
    matches = (re.fullmatch(pattern, row["Organization Address"]) for row in newest.values())
    groups = rowmill.rows("group", "oui", "--by=country")
    assert {group["country"]: group["count"] for group in groups} == Counter(
        match and match[1] for match in matches
    )
