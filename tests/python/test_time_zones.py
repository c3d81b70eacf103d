"""--time-zone against Python's zoneinfo."""

import zoneinfo
from datetime import datetime, timedelta

import pytest
from helpers import Rowmill, assert_same, seeded, write_csv

ZONES = [
    "Europe/Rome",
    "Europe/Dublin",
    "America/New_York",
    "America/Sao_Paulo",
    "America/Nuuk",
    "America/St_Johns",
    "Australia/Sydney",
    "Australia/Lord_Howe",
    "Asia/Kathmandu",
    "Asia/Jerusalem",
    "Africa/Casablanca",
    "Pacific/Apia",
    "Pacific/Chatham",
    "Antarctica/Troll",
    "Etc/GMT+5",
]


def around_changes(zone, year):
    """Every half hour of the days on which the clocks change."""
    for day in (datetime(year, 1, 2) + timedelta(days) for days in range(365)):
        if zone.utcoffset(day) != zone.utcoffset(day + timedelta(1)):
            yield from (day + timedelta(minutes=30 * step) for step in range(-4, 54))


@pytest.mark.parametrize("name", ZONES)
def test_local_times_are_read_as_zoneinfo_reads_them(tmp_path, name):
    rng, zone = seeded(name), zoneinfo.ZoneInfo(name)
    times = [datetime(1971, 1, 1) + timedelta(seconds=rng.randrange(2**33)) for _ in range(500)]
    for year in (1985, 2011, 2024, 2037, 2038, 2100, rng.randrange(2039, 9000)):
        times += around_changes(zone, year)
    write_csv(tmp_path / "t.csv", ["at", "n"], [(time, 1) for time in times])

    rowmill = Rowmill(tmp_path)
    rowmill.run("import", "t.csv", "--table=t", "--timestamp=at", f"--time-zone={name}")
    rows = rowmill.rows("scan", "t", "--max-versions=all")
    assert_same(
        [row["info:n"][0]["timestamp"] for row in rows],
        [int(time.replace(tzinfo=zone).timestamp()) * 1000 for time in times],
    )


def test_an_offset_applies_only_to_times_without_one(tmp_path):
    (tmp_path / "t.csv").write_text("at,n\n1970-01-02 00:00,1\n1970-01-02 00:00Z,1\n")
    rowmill = Rowmill(tmp_path)
    call = ["import", "t.csv", "--table=t", "--timestamp=at"]
    assert b'no time zone "Rome"' in rowmill.run(*call, "--time-zone=Rome", status=2).stderr
    rowmill.run(*call, "--time-zone=-05:30")
    rows = rowmill.rows("scan", "t", "--max-versions=all")
    assert [row["info:n"][0]["timestamp"] for row in rows] == [106_200_000, 86_400_000]
