"""Writes what jobs keep between runs, with the `rowmill` on PATH, into a new folder:

    python3 tests/stored/make_jobs.py tests/stored/jobs-1

A release that changes any of it adds a folder, and the earlier ones stay as they are.
tests/python/test_stored.py opens them all. It takes the data from here, so that must not change.
"""

import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(TESTS / "python"))
import warcs  # noqa: E402

DAYS = 5
IMPORT = ["import", "days", "--table=visits", "--key=id", "--timestamp=at"]
PRODUCE = [
    "produce",
    "visits",
    "--producer=regex",
    "--from=email",
    "--to=domain",
    "--regex=.*@(.*)",
]
PARTS = {"mapper": "N", "reducer": "Add", "merger": "Add", "old-merger": "Subtract"}
WINDOWS = {
    "sums": ["--by=id", "--agg=count,sum:n,sum:price,distinct:email"],
    "extremes": ["--by=email", "--agg=min:n,max:price"],
    "module": ["--types=id:long,n:long"]
    + [f"--{role}={TESTS}/modules/windows.c:{name}" for role, name in PARTS.items()],
}
PREFIX = "http://example.org/"
# One is too long for a key.
OBJECTS = [
    '"Ada"',
    '"Zoë \\"Z\\"\\n"@en-gb',
    '"01"^^<http://www.w3.org/2001/XMLSchema#integer>',
    f'"{"long " * 120}"',
    f"<{PREFIX}s0>",
]
TRIPLES = [f"<{PREFIX}s{n % 4}> <{PREFIX}p{n % 3}> {OBJECTS[n % 5]} ." for n in range(14)]
DOCUMENT = "\n".join([*TRIPLES, f"_:friend <{PREFIX}knows> <{PREFIX}s1> .", ""])


def events(day):
    """Each day has an id of its own."""
    return [
        {
            "id": n % 7 if n else 100 + day,
            "at": (1709251200 + (day - 1) * 86400 + n) * 1000,
            "n": (day * 37 + n * 11) % 23 - 5,
            "price": (day * 131 + n * 17) % 1000 / 100 + 0.001,
            "email": f"user{n % 7}@day{day if n < 2 else 0}.example",
        }
        for n in range(16)
    ]


def write_day(folder, day):
    path = folder / f"days/2024-03-{day:02}/events.csv"
    path.parent.mkdir(parents=True)
    lines = [events(day)[0].keys(), *(event.values() for event in events(day))]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    return path


def page(number):
    chance = random.Random(number)
    words = " ".join(f"word{int(chance.random() * 40)}" for _ in range(500))
    return f'<title>Page {number}</title><a href="/{number + 1}">next</a> {words}'.encode()


def capture(number):
    """Every other body is chunked, and so is kept as pieces of its gzip member."""
    url = f"{PREFIX}{number}"
    if number % 2:
        body = warcs.chunked(page(number), 1000)
        return warcs.response(url, body, headers="Transfer-Encoding: chunked\r\n")
    return warcs.response(url, page(number))


def window(name):
    return ["window", "days", f"--output=windows/{name}", f"--days={DAYS}", *WINDOWS[name]]


def make(folder):
    def run(*arguments):
        return subprocess.check_output(["rowmill", *arguments], cwd=folder)

    for day in range(1, DAYS + 1):
        write_day(folder, day)
    run(*IMPORT)
    run(*PRODUCE)
    for name in WINDOWS:
        run(*window(name))
    (folder / "crawl.warc.gz").write_bytes(warcs.members(map(capture, range(4)), 9))
    run("import", "crawl.warc.gz", "--table=web")
    (folder / "people.nt").write_text(DOCUMENT, encoding="utf-8")
    run("triples", "load", "people.nt")
    (folder / "version").write_bytes(run("--version"))


def keep(folder, target):
    """Locks, histories and results are no state."""
    shutil.copytree(folder / "rowmill-data/tables", target / "rowmill-data/tables")
    for name in WINDOWS:
        state = f"windows/{name}/.rowmill-window"
        shutil.copytree(folder / state, target / state)
    for name in ("crawl.warc.gz", "version"):
        shutil.copy(folder / name, target)
    for path in target.rglob("*"):
        if path.is_file() and not path.stat().st_size:
            path.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch))
        keep(Path(scratch), Path(sys.argv[1]))
