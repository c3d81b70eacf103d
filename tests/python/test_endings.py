"""A full disk, too few file descriptors, a signal or a closed pipe ends a job in good order."""

import contextlib
import gzip
import os
import resource
import select
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from helpers import Rowmill

EXAMPLES = Path(os.environ["ROWMILL"]).parent / "examples"
LOAD = "MODULE bulkimport; LOAD DATA INFILE '../b.csv' INTO TABLE t MAP FIELDS AS (id => $ENTITY, "
# Each job, and a command that shows what it has made.
JOBS = {
    "new table": ("import ../b.csv --table=new --key=id", "scan new"),
    "import": ("import ../b.csv.gz --table=t", "scan t"),
    "produce": ("produce t --producer=regex --from=mail --to=x:y --regex='(.*)@.*'", "scan t"),
    "group": ("group t --by=mail --output=old.csv", "group old.csv --by=mail"),
    "gather": (
        f"gather t --gatherer={EXAMPLES}/count_by.so --reducer=sum -Dcolumn=mail --format=csv "
        "--output=parts --parts=3",
        "group parts --input-format=csv --by=key",
    ),
    "window": ("window ../days --output=w --by=mail --days=2", "group w/20240103 --by=mail,count"),
    "scan": ("scan t --output=old.csv", "group old.csv --by=id"),
    "compact": ("compact t", "scan t"),
    "shell": (f'shell --expr="{LOAD} mail => info:mail)"', "scan t"),
    "triples": ("triples load ../b.nt", "triples dump"),
}
# Locks and the history of jobs stay, and so do the days that a window has finished.
KEPT = ("turn", "upkeep", "clean-up", "job_*", "*.partial", ".rowmill-window/state")


def records(first, end):
    lines = (f"u{i},p{i**7 % (10**18 + 3)}@e.org\n" for i in range(first, end))
    return "id,mail\n" + "".join(lines)


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """Input files, beside a folder `start` with a table of two commits, a window and triples."""
    root = tmp_path_factory.mktemp("endings")
    for day, name in enumerate("abc", 1):
        text = records(day * 9000, day * 9000 + 15000)
        (root / f"days/2024/01/0{day}").mkdir(parents=True)
        (root / f"days/2024/01/0{day}/x.csv").write_text(text)
        (root / f"{name}.csv").write_text(text)
        (root / f"{name}.nt").write_text(
            "".join(f'<e:{name}> <e:p> "{line}" .\n' for line in text.split()[:6000])
        )
    (root / "b.csv.gz").write_bytes(gzip.compress((root / "b.csv").read_bytes(), 1))
    (root / "start/temp").mkdir(parents=True)
    (root / "start/old.csv").write_text("old\n")
    db = Rowmill(root / "start")
    db.run("import", "../a.csv", "--table=t", "--key=id")
    db.run("import", "../c.csv", "--table=t")
    db.run("triples", "load", "../a.nt")
    db.run("window", "../days", "--output=w", "--by=mail", "--days=2", "--end=20240102")
    return root


@pytest.fixture
def folder(origin):
    shutil.rmtree(origin / "work", ignore_errors=True)
    return shutil.copytree(origin / "start", origin / "work")


def files(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and hash(path.read_bytes())
        for path in folder.rglob("*")
        if not any(map(path.match, KEPT))
    }


@contextlib.contextmanager
def started(folder, command, before=None, tracer=(), **streams):
    environment = {**os.environ, "TMPDIR": "temp"}
    if tracer:
        environment["ASAN_OPTIONS"] += ":detect_leaks=0"
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
    words = [*tracer, os.environ["ROWMILL"], *shlex.split(command), "--threads=2", "--quiet"]
    with subprocess.Popen(words, cwd=folder, env=environment, preexec_fn=before, **streams) as job:
        try:
            yield job
        finally:
            job.kill()


def finish(folder, command, **options):
    with started(folder, command, **options) as job:
        said = job.communicate(timeout=300)[1].decode()
    return job.returncode, said


def limited(kind, most):
    return {"before": lambda: resource.setrlimit(kind, (most, most))}


def signalled(name, call, when):
    injection = f"inject={call}:signal={name}:when={when}"
    return {"tracer": ["strace", "-f", "-o", "/dev/null", "-e", f"trace={call}", "-e", injection]}


@pytest.mark.parametrize("name", JOBS)
def test_a_failed_job_changes_nothing_and_can_be_run_again(origin, folder, name):
    command, show = JOBS[name]
    untroubled = Rowmill(shutil.copytree(folder, origin / name))
    untroubled.run(*shlex.split(command))
    before = files(folder)
    troubles = [
        *(("File too large", limited(resource.RLIMIT_FSIZE, size)) for size in (0, 9000)),
        ("Too many open files", limited(resource.RLIMIT_NOFILE, 4)),
        ("rowmill: interrupted", signalled("HUP", "write", 1)),
        ("rowmill: interrupted", signalled("INT", "flock", 1)),
    ]
    for message, options in troubles:
        status, said = finish(folder, command, **options)
        assert (status, message in said, said.count("\n")) == (1, True, 1), (said, options)
        assert files(folder) == before, said
    assert finish(folder, command) == (0, "")
    assert Rowmill(folder).run(*show.split()).stdout == untroubled.run(*show.split()).stdout


def test_a_job_that_spills(folder):
    (folder / "big.csv").write_text(records(0, 250000))
    command = "group big.csv --by=id,mail --agg=distinct:mail --memory=64M --output=old.csv"
    before = files(folder)
    status, said = finish(folder, command, **limited(resource.RLIMIT_FSIZE, 100000))
    assert status == 1
    assert "a temporary file in temp: File too large; --temp-dir" in said
    assert finish(folder, command, **signalled("INT", "write", 2)) == (1, "rowmill: interrupted\n")
    assert files(folder) == before


def test_the_soft_limit_on_open_files_is_raised(folder):
    def lower():
        resource.setrlimit(resource.RLIMIT_NOFILE, (4, 100))

    assert finish(folder, JOBS["compact"][0], before=lower) == (0, "")


PRINTERS = [
    "scan t",
    "group t --by=mail",
    "mapreduce ../a.csv --mapper-cmd=cat --protocol=tab --input-format=text",
    "triples dump",
    "triples query 'SELECT * { ?s ?p ?o }'",
]


@pytest.mark.parametrize("command", PRINTERS)
def test_a_closed_pipe_ends_it_quietly(folder, command):
    before = files(folder)
    with started(folder, command) as job:
        job.stdout.readline()
        job.stdout.close()
        assert (job.wait(300), job.stderr.read()) == (-signal.SIGPIPE, b"")
    assert files(folder) == before


def test_a_closed_pipe_is_recorded(folder):
    with started(folder, PRINTERS[2]) as job:
        job.stdout.close()
        job.wait(300)
    assert b"FAILED" in Rowmill(folder).run("job-history", "--job-id=latest").stdout


def test_a_job_goes_on_when_nobody_reads_its_messages(folder):
    (folder / "bad.csv").write_text("id,mail\nnew,a\n1,2,3\n")
    with started(folder, "import bad.csv --table=t --max-rejects=1") as job:
        job.stderr.close()
        assert job.wait(300) == 0
    assert Rowmill(folder).rows("get", "t", "new") == [{"id": "new", "info:mail": "a"}]


def interrupt(job):
    job.send_signal(signal.SIGINT)
    assert (job.wait(60), job.stderr.read()) == (1, b"rowmill: interrupted\n")


@pytest.mark.parametrize("command", PRINTERS)
def test_ctrl_c_ends_the_wait_for_a_reader(folder, command):
    with started(folder, command) as job:
        select.select([job.stdout], [], [], 300)
        interrupt(job)


@pytest.mark.parametrize("inputs", ["-", "- ../b.csv", "../b.csv -"])
def test_ctrl_c_ends_the_wait_for_input(folder, inputs):
    before = files(folder)
    with started(folder, f"import {inputs} --table=t") as job:
        job.stdin.write(records(0, 10000).encode())
        job.stdin.flush()
        interrupt(job)
    assert files(folder) == before


def test_a_closed_standard_stream_is_not_mistaken_for_a_file(folder):
    status, said = finish(folder, "import - --table=t", before=lambda: os.close(0))
    assert (status, said) == (1, "rowmill: cannot read standard input: Bad file descriptor\n")
