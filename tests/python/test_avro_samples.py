"""Avro containers that others wrote give the results that their sources state."""

import datetime
import json
import struct

import fastavro
import pytest
from helpers import Rowmill

COUNTS = {
    **{f"weather{codec}": 5 for codec in ["", "-deflate", "-snappy", "-zstd"]},
    **{f"alltypes_plain{codec}": 8 for codec in ["", ".bzip2", ".xz"]},
    "part-r-00000": 3,
    "nullable.impala": 7,
    "nested_records": 2,
    "simple_enum": 4,
    "simple_fixed": 2,
    "timestamp_logical_types": 2,
    "userdata1": 1000,
}


def is_same(shown, value):
    if isinstance(value, dict):
        return shown.keys() <= value.keys() and all(
            is_same(shown.get(name), each) for name, each in value.items()
        )
    if isinstance(value, list):
        return len(shown) == len(value) and all(map(is_same, shown, value))
    if isinstance(value, datetime.datetime):
        return datetime.datetime.fromisoformat(shown) == value
    if isinstance(value, int) and isinstance(shown, str):  # fastavro leaves nanoseconds as they are
        seconds, nanoseconds = divmod(value, 10**9)
        start = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds)
        return shown.removesuffix("Z") == f"{start.isoformat()}.{nanoseconds:09}"
    if isinstance(value, bytes):
        return shown.encode("latin-1") == value
    if isinstance(value, float):  # a float is printed in its shortest form
        return value in (shown, struct.unpack("f", struct.pack("f", shown))[0])
    return shown == value


@pytest.mark.parametrize(("name", "count"), COUNTS.items())
def test_reads_every_value(tmp_path, test_data, name, count):
    path, rowmill = test_data / f"avro/{name}.avro", Rowmill(tmp_path)
    rowmill.run("import", path, "--table=t")
    rows = [
        {column.removeprefix("info:"): value for column, value in row.items() if column != "row"}
        for row in rowmill.rows("scan", "t")
    ]
    if name.startswith("weather"):
        expected = map(json.loads, (test_data / "avro/weather.json").read_text().splitlines())
    else:
        with path.open("rb") as file:
            expected = list(fastavro.reader(file))
    assert len(rows) == count
    for row, record in zip(rows, expected, strict=True):
        assert is_same(row, record), (row, record)
