"""Remote text, most of whose splits find their first line only as they are read."""

import json

import pytest

NOTES = {"plain": "plain", "quoted": '"' + "a,1,b\n" * 100000 + '"', "long": "y" * 400000}


@pytest.mark.parametrize("odd", NOTES)
def test_a_remote_file_is_cut_as_a_local_one(place, odd):
    rows = [f"k{i},{i},note {i}\n" for i in range(200000)]
    rows[77777] = f"odd,1,{NOTES[odd]}\n"
    place.put_both("a.csv", ("id,n,note\n" + "".join(rows)).encode())
    place.run("import", "a.csv", "--table=near", "--key=id")
    place.run("import", f"{place.url}/a.csv", "--table=far", "--key=id")
    assert place.run("scan", "far") == place.run("scan", "near")
    totals = json.loads(place.run("group", f"{place.url}/a.csv", "--agg=count,sum:n"))
    assert totals == {"count": 200000, "sum_n": sum(range(200000)) - 77777 + 1}


def test_a_bad_record_is_named_by_its_line(place):
    rows = [json.dumps({"id": i, "note": "x" * 20}) + "\n" for i in range(100000)]
    rows[55555] = "{broken\n"
    place.put("a.jsonl", "".join(rows).encode())
    assert "a.jsonl:55556: " in place.fail("import", f"{place.url}/a.jsonl", "--table=t")
