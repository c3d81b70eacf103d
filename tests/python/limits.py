"""The form of the tests of docs/limits.md."""

import functools
import os
import subprocess

import pytest
from helpers import Rowmill

KIB, MIB = 2**10, 2**20
COSTLY = pytest.mark.skipif(
    not os.environ.get("ROWMILL_TEST_COSTLY"), reason="ROWMILL_TEST_COSTLY is not set"
)


class RefusedError(Exception):
    pass


class Trial(Rowmill):
    """Raises RefusedError where a command fails in good order."""

    def __init__(self, folder):
        super().__init__(folder)
        self.env = dict(os.environ)

    def run(self, *arguments):
        done = subprocess.run(
            [os.environ["ROWMILL"], *map(str, arguments)],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=600,
        )
        if done.returncode in (1, 2):
            raise RefusedError(done.stderr.decode(errors="replace"))
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done

    def write(self, name, *parts):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(it.encode() if isinstance(it, str) else it for it in parts))
        return name

    def count(self, *arguments):
        return self.rows("group", *arguments)[0]["count"]

    def load(self, path, *options):
        """The rows of a table that is made from the file."""
        self.run("import", path, "--table=t", *options)
        return self.rows("scan", "t", "--bare-names")

    def ddl(self, script):
        return self.run("shell", f"--file={self.write('script.ddl', script)}").stdout.decode()


def limit(most, message, past=None, costly=False):
    """Makes a test of `job(trial, n)`, which must work for n = `most`, and for the next n or for
    `past` be refused with `message`. Costly ones take many seconds or gigabytes."""

    def make_test(job):
        def test(tmp_path):
            for name in ("at", "past"):
                (tmp_path / name).mkdir()
            job(Trial(tmp_path / "at"), most)
            with pytest.raises(RefusedError) as refusal:
                job(Trial(tmp_path / "past"), most + 1 if past is None else past)
            assert message in str(refusal.value), str(refusal.value)[:2000]

        functools.update_wrapper(test, job)
        del test.__wrapped__  # or pytest would take the job's arguments for fixtures
        return COSTLY(test) if costly else test

    return make_test


def listed(pattern, n, between=","):
    return between.join(pattern.replace("#", str(i)) for i in range(n))
