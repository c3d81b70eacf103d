"""Running the binary, and seeded data, for the Python tests."""

import csv
import json
import os
import random
import subprocess

SEED = int(os.environ.get("ROWMILL_TEST_SEED", "1"))

# Ways to run a job that must not change its answer: options, and the value of $ROWMILL_SIMD.
SETTINGS = [
    (["--threads=1"], "plain"),
    (["--threads=2", "--memory=64M"], "avx2"),
    (["--threads=7"], "avx512"),
]


def seeded(*case):
    print(f"ROWMILL_TEST_SEED={SEED}")
    return random.Random(repr((SEED, case)))


class Rowmill:
    """Runs commands in one folder, and so with one home."""

    def __init__(self, folder, setting=([], "avx512")):
        self.folder = folder
        self.options, self.simd = setting

    def run(self, *arguments, status=0):
        done = subprocess.run(
            [os.environ["ROWMILL"], *map(str, arguments), *self.options],
            cwd=self.folder,
            env={**os.environ, "ROWMILL_SIMD": self.simd},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=300,
        )
        assert done.returncode == status, done.stderr.decode(errors="replace")
        return done

    def rows(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments).stdout.splitlines()]

    def counters(self, *arguments):
        self.run(*arguments, "--stats=stats.json")
        return json.loads((self.folder / "stats.json").read_text())["counters"]

    def stats_alone(self, *arguments):
        """Those of a run whose peak of memory is its own."""
        # Otherwise the sanitizer holds on to freed memory.
        options = os.environ["ASAN_OPTIONS"] + ":quarantine_size_mb=0"
        # A process starts with its parent's peak, so a small shell stands between.
        subprocess.run(
            ["sh", "-c", '"$ROWMILL" "$@" && true', "sh", *arguments, "--stats=stats.json"],
            cwd=self.folder,
            env={**os.environ, "ASAN_OPTIONS": options},
            check=True,
        )
        return json.loads((self.folder / "stats.json").read_text())


def write_csv(path, header, records, **dialect):
    with path.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, **dialect)
        writer.writerow(header)
        writer.writerows(records)


def assert_same(actual, expected):
    """Like ==, but quick to explain a difference between long lists."""
    for index, (got, wanted) in enumerate(zip(actual, expected, strict=False)):
        assert got == wanted, f"item {index} is {got!r:.500}, not {wanted!r:.500}"
    assert len(actual) == len(expected)
