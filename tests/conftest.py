"""Makes pytest the runner of all tests: scripts, cmocka programs and Python.

$ROWMILL names the binary under test; the cmocka programs are those of the same build.
"""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from runner import script

TESTS = Path(__file__).resolve().parent
BINARY = Path(os.environ.get("ROWMILL", TESTS.parent / "build-sanitize/rowmill")).resolve()
TIMEOUT = 600
# Set in the Python that runs the tests of tests/package.
IN_PACKAGE_TESTS = "ROWMILL_PACKAGE_TESTS"


def pytest_configure(config):
    if not BINARY.is_file():
        raise pytest.UsageError(f"{BINARY} is not built; run ./dev test, or set ROWMILL")
    if os.environ.get("ROWMILL_TEST_DATA"):
        os.environ["ROWMILL_TEST_DATA"] = str(Path(os.environ["ROWMILL_TEST_DATA"]).resolve())
    # Background commands ignore Ctrl-C, and nohup hang-ups, which the tests of them would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    os.environ.pop("ROWMILL_HOME", None)
    cache = tempfile.TemporaryDirectory(prefix="rowmill-cache-")
    config.add_cleanup(cache.cleanup)
    for name in ("CC", "CFLAGS"):
        os.environ.pop(name, None)
    os.environ.update(
        XDG_CACHE_HOME=cache.name,
        ROWMILL=str(BINARY),
        ROWMILL_SOURCE=str(TESTS.parent),
        PATH=f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}",
        ROWMILL_PYTHON=sys.executable,
        LC_ALL="C.UTF-8",
        # A status of their own, so that a finding cannot pass for an expected failure.
        # Python does not free everything as it ends.
        ASAN_OPTIONS="exitcode=99" + ":detect_leaks=0" * (IN_PACKAGE_TESTS in os.environ),
        UBSAN_OPTIONS="exitcode=99:print_stacktrace=1",
    )


def data_folder():
    if not os.environ.get("ROWMILL_TEST_DATA"):
        pytest.skip("ROWMILL_TEST_DATA is not set")
    return Path(os.environ["ROWMILL_TEST_DATA"])


@pytest.fixture
def test_data():
    """The folder of third-party files. Skips the test without one."""
    return data_folder()


@pytest.fixture
def db(tmp_path, monkeypatch):
    """For tests/package: a store in the test's folder, which is also where the command looks."""
    import rowmill

    monkeypatch.chdir(tmp_path)
    with rowmill.open() as store:
        yield store


class FileTest(pytest.Item):
    """A test that is a whole file, and runs in a temporary folder."""

    def runtest(self):
        with tempfile.TemporaryDirectory(prefix="rowmill-test-") as scratch:
            problems = self.run_in(Path(scratch))
        if problems:
            pytest.fail("\n\n".join(problems), pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.nodeid


class ScriptTest(FileTest):
    def run_in(self, scratch):
        if b"ROWMILL_TEST_DATA" in self.path.read_bytes():
            data_folder()
        return script.run(self.path, scratch, TIMEOUT)


class UnitTest(FileTest):
    def __init__(self, *, simd, **arguments):
        super().__init__(**arguments)
        self.simd = simd

    def run_in(self, scratch):
        done = subprocess.run(
            [BINARY.parent / "tests" / self.path.stem],
            cwd=scratch,
            env={**os.environ, "ROWMILL_SIMD": self.simd},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="backslashreplace",
            timeout=TIMEOUT,
        )
        return [done.stdout, f"exit status {done.returncode}"] if done.returncode else []


class PackageTest(FileTest):
    """A sanitized extension loads only into a Python that was started with the sanitizer."""

    def run_in(self, scratch):
        linked = subprocess.check_output(["ldd", BINARY], text=True).split()
        preloaded = [word for word in linked if "/libasan." in word or "/libstdc++." in word]
        done = subprocess.run(
            [sys.executable, "-m", "pytest", f"--basetemp={scratch}/tests", self.path],
            env={
                **os.environ,
                IN_PACKAGE_TESTS: "1",
                "PYTHONPATH": str(BINARY.parent / "python"),
                "LD_PRELOAD": ":".join(preloaded),
                "ASAN_OPTIONS": "exitcode=99:detect_leaks=0",
            },
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="backslashreplace",
            timeout=TIMEOUT,
        )
        return [done.stdout, f"exit status {done.returncode}"] if done.returncode else []


class TestFile(pytest.File):
    def collect(self):
        if self.path.suffix == ".py":
            yield PackageTest.from_parent(self, name=self.path.stem)
            return
        if self.path.suffix == ".test":
            yield ScriptTest.from_parent(self, name=self.path.stem)
            return
        # A program that mentions ROWMILL_SIMD runs once for each set of instructions.
        levels = ["plain", "avx2"] if b"ROWMILL_SIMD" in self.path.read_bytes() else []
        for simd in [*levels, "avx512"]:
            name = f"{self.path.stem}[{simd}]" if levels else self.path.stem
            yield UnitTest.from_parent(self, name=name, simd=simd)


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".test" or file_path.match("unit/test_*.c"):
        return TestFile.from_parent(parent, path=file_path)
    return None


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.match("package/test_*.py") and IN_PACKAGE_TESTS not in os.environ:
        return TestFile.from_parent(parent, path=module_path)
    return None


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

    reporter.write_line(
        f"{count('passed')} passed, {count('failed', 'error')} failed, "
        f"{count('skipped', 'xfailed')} skipped"
    )
