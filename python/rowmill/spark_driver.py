"""Runs the stages of a Rowmill job on Spark. `rowmill --engine=spark` submits this file itself.

The command plans the job and commits it. For each stage it sends a request here, and this runs
`rowmill --executor` once for each share of the stage, as a Spark task. What comes back is a short
report for each; the data goes from storage to storage.

A request is two messages. The first is triples of texts, each text ending in a NUL: the `stage`
with its name and count of shares, a `variable` with its name and value, and `code` or `data` to
ship with its name and path. An `executor` is shipped too: a folder that Python runs in place of the
program. The second message is the plan, which means nothing here.

A reply starts with a letter: C and the count of cores, once; P and the count of finished shares;
S and something to say; R and a share's report, for each in order; or F and why all has failed.
"""

from __future__ import annotations

import fcntl
import os
import re
import select
import shutil
import struct
import subprocess
import sys
import tarfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

if TYPE_CHECKING:
    from pyspark import Broadcast

PROGRAM = "rowmill"
LOADER = "ld.so"
# The shipped libraries without those of the C library, for a process that has its own.
BESIDE_C = "beside-c"
OF_C = re.compile(r"lib(c|m|dl|rt|util|pthread|resolv)\.so")
# Around an executor's last words, which come back within Spark's account of the failure.
MARK = "<rowmill>"
MOST_SAID = 4096
POLL_SECONDS = 0.25
PATIENCE_SECONDS = 30
# As for the driver's JVM: a quick start matters more than quick Java.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1"


def libraries(program: str, code: list[str]) -> dict[str, str]:
    """The shared libraries that the program may load, or that the other code needs, by name."""
    named = re.findall(rb"\0(lib[\w+-]+\.so\.\d+)(?=\0)", Path(program).read_bytes())
    later = sorted({name.decode() for name in named if not name.startswith(b"libedit")})
    found: dict[str, str] = {}
    for path, preloads in [(program, later), *((path, []) for path in code)]:
        loader = [found[LOADER]] if found else []
        listing = subprocess.run(
            [*loader, os.path.abspath(path)],
            env={**os.environ, "LD_TRACE_LOADED_OBJECTS": "1", "LD_PRELOAD": " ".join(preloads)},
            capture_output=True,
            text=True,
            check=False,
        ).stdout
        for name, place in re.findall(r"^\t(?:(\S+) => )?(/.*) \(0x", listing, re.MULTILINE):
            found[os.path.basename(name) or LOADER] = place
    return found


def pack(bundle: Path, files: dict[str, str]) -> None:
    with tarfile.open(bundle, "w", dereference=True, copybufsize=1 << 20) as archive:  # type: ignore[call-overload]
        for name, path in files.items():
            archive.add(path, name)


def unpack(bundles: list[str]) -> Path:
    """Gives the folder that holds them all. The tasks of one Spark executor share it."""
    from pyspark import SparkFiles

    folder = Path(SparkFiles.getRootDirectory(), "rowmill-cargo").absolute()
    (folder / BESIDE_C).mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for bundle in bundles:
            if not (folder / bundle).exists():
                with tarfile.open(SparkFiles.get(bundle), copybufsize=1 << 20) as archive:  # type: ignore[call-overload]
                    archive.extraction_filter = lambda member, _: member
                    archive.extractall(folder)
                for library in folder.glob("lib*"):
                    if not (
                        OF_C.match(library.name) or (folder / BESIDE_C / library.name).exists()
                    ):
                        (folder / BESIDE_C / library.name).symlink_to(library)
                (folder / bundle).touch()
    return folder


def call(
    bundles: list[str], executor: str, words: list[str], given: bytes, env: dict[str, str]
) -> tuple[bytes, str]:
    """Runs the program with its own C library, so that it needs nothing of this machine's."""
    folder = unpack(bundles)
    program = [str(folder / LOADER), "--library-path", str(folder), str(folder / PROGRAM)]
    if executor:
        program = [sys.executable, "-u", str(folder / executor)]
        places = filter(None, [str(folder / BESIDE_C), os.environ.get("LD_LIBRARY_PATH")])
        env = {**env, "LD_LIBRARY_PATH": os.pathsep.join(places)}
    spills = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or str(folder)
    done = subprocess.run(
        [*program, *(word or str(folder) for word in words)],
        input=given,
        capture_output=True,
        env={**os.environ, "TMPDIR": spills, "ROWMILL_PYTHON": sys.executable, **env},
        check=False,
    )
    said = done.stderr[-MOST_SAID:].decode(errors="replace").strip()
    if done.returncode < 0:
        said = f"an executor was ended by signal {-done.returncode}"
    if done.returncode:
        last = (said.splitlines() or ["an executor failed"])[-1]
        raise RuntimeError(MARK + last.removeprefix("rowmill: ") + MARK)
    return done.stdout, said


def execute(
    bundles: list[str],
    executor: str,
    plan: Broadcast[bytes],
    env: dict[str, str],
    shares: int,
    share: int,
    rows: Iterator[object],
) -> Iterator[tuple[bytes, str]]:
    from pyspark import TaskContext

    # Spark keeps a Python worker for the next task only if it has read its input to the end.
    list(rows)

    numbers = [share, shares, TaskContext.get().taskAttemptId()]
    yield call(bundles, executor, ["--executor", *map(str, numbers), ""], plan.value, env)


def greet(bundles: list[str], _share: int, rows: Iterator[object]) -> Iterator[tuple[bytes, str]]:
    list(rows)
    yield call(bundles, "", ["--version"], b"", {})


def cause(error: Exception) -> str:
    text = str(getattr(error, "java_exception", error))
    own = re.findall(f"RuntimeError: {MARK}(.*){MARK}", text)
    return own[-1] if own else "Spark failed: " + text.strip().partition("\n")[0][:600]


class Driver:
    def __init__(self, folder: Path, program: str) -> None:
        self.folder = folder
        self.program = program
        # Neither open may wait for a command that has been killed meanwhile.
        self.requests = self.open_pipe("requests", os.O_RDONLY, "rb")
        self.replies = self.open_pipe("replies", os.O_WRONLY, "wb")
        self.bundles: list[str] = []
        self.shipped: set[str] = set()
        self.context: Any = None

    def open_pipe(self, name: str, flags: int, mode: str) -> BinaryIO:
        descriptor = os.open(self.folder / name, flags | os.O_NONBLOCK)
        os.set_blocking(descriptor, True)
        return os.fdopen(descriptor, mode)  # type: ignore[return-value]

    def receive(self) -> bytes:
        head = self.requests.read(8)
        if len(head) < 8:
            raise EOFError
        return self.requests.read(struct.unpack("<Q", head)[0])

    def reply(self, kind: bytes, body: bytes | str | int) -> None:
        if isinstance(body, int):
            body = struct.pack("<Q", body)
        elif isinstance(body, str):
            body = body.encode(errors="replace")
        self.replies.write(struct.pack("<Q", len(body) + 1) + kind + body)
        self.replies.flush()

    def bundle(self, files: dict[str, str], code: list[str]) -> Path | None:
        """Packs the files, and the libraries for the code, that have not been shipped yet."""
        files = {**(libraries(self.program, code) if code or not self.shipped else {}), **files}
        files = {name: path for name, path in files.items() if name not in self.shipped}
        if not files:
            return None
        self.shipped.update(files)
        self.bundles.append(f"{self.folder.name}-{len(self.bundles)}.tar")
        pack(self.folder / self.bundles[-1], files)
        return self.folder / self.bundles[-1]

    def collect(self, name: str, shares: int, task: Callable[..., Any]) -> list[Any]:
        """Runs a Spark job, tells of its progress, and gives it up if the command goes away."""
        context, outcome = self.context, []

        def run() -> None:
            try:
                context.setJobDescription(name)
                rows = context.parallelize([], shares)
                outcome.append(rows.mapPartitionsWithIndex(task).collect())
            except Exception as error:
                outcome.append(error)
            finally:
                os.write(wake, b"!")

        woken, wake = os.pipe()
        threading.Thread(target=run, daemon=True).start()
        patience = time.monotonic() + PATIENCE_SECONDS
        tracker = context.statusTracker()
        while not (
            ready := select.select([self.requests.fileno(), woken], [], [], POLL_SECONDS)[0]
        ):
            stages = [tracker.getStageInfo(stage) for stage in tracker.getActiveStageIds()]
            done = sum(stage.numCompletedTasks for stage in stages if stage)
            self.reply(b"P", min(done, shares - 1))
            if done or any(stage and stage.numActiveTasks for stage in stages):
                patience = time.monotonic() + PATIENCE_SECONDS
            elif time.monotonic() > patience:
                self.reply(b"S", "waiting for Spark to give the job an executor")
                patience = float("inf")
        if woken not in ready:
            raise EOFError
        os.close(woken)
        os.close(wake)
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        return list(outcome[0])

    def start(self, name: str) -> None:
        from pyspark import SparkConf, SparkContext

        with ThreadPoolExecutor(1) as beside:
            first = beside.submit(self.bundle, {PROGRAM: self.program}, [])
            SparkContext._ensure_initialized()
            conf = SparkConf()
            if conf.get("spark.app.name", Path(__file__).name) == Path(__file__).name:
                conf.setAppName(name)
            options = "spark.executor.extraJavaOptions"
            conf.set(options, f"{JAVA_OPTIONS} {conf.get(options, '')}".strip())
            self.context = SparkContext(conf=conf)
            self.context.setLogLevel("WARN")
            self.context.addFile(str(first.result()))
        # Executors keep arriving while the first of them warm up.
        cores = 0
        while cores < (arrived := self.cores()):
            cores = arrived
            self.collect("starting", min(cores, 64), partial(greet, self.bundles))
        self.reply(b"C", cores)

    def cores(self) -> int:
        conf = self.context.getConf()
        each = 1 if conf.get("spark.default.parallelism") else int(conf.get("spark.task.cpus", "1"))
        return max(int(self.context.defaultParallelism) // each, 1)

    def run_stage(self) -> None:
        texts = [os.fsdecode(text) for text in self.receive().split(b"\0")]
        plan = self.context.broadcast(self.receive())
        (_, name, count), *rest = zip(texts[0::3], texts[1::3], texts[2::3], strict=False)
        env = {key: value for kind, key, value in rest if kind == "variable"}
        files = {key: path for kind, key, path in rest if kind in ("code", "data")}
        code = [path for kind, key, path in rest if kind == "code" and key not in self.shipped]
        executor, folder = next((item[1:] for item in rest if item[0] == "executor"), ("", ""))
        if executor and f"{executor}/__main__.py" not in self.shipped:
            files |= {f"{executor}/{path.name}": str(path) for path in Path(folder).iterdir()}
            code += [str(path.resolve()) for path in Path(folder).glob("rowmill/*.so")]
        if bundle := self.bundle(files, code):
            self.context.addFile(str(bundle))
        results = self.collect(
            name, int(count), partial(execute, self.bundles, executor, plan, env, int(count))
        )
        plan.destroy()
        for line in "\n".join(said for _, said in results if said)[:MOST_SAID].splitlines():
            self.reply(b"S", f"an executor said: {line}")
        for report, _ in results:
            self.reply(b"R", report)


def main() -> None:
    folder = Path(__file__).parent
    driver = None
    try:
        driver = Driver(folder, sys.argv[1])
        driver.start(sys.argv[2])
        while True:
            driver.run_stage()
    except (EOFError, BrokenPipeError):
        pass
    except Exception as error:
        if not driver:
            raise
        driver.reply(b"F", cause(error))
    finally:
        if driver and driver.context:
            driver.context.stop()
        # The command does this too, unless it was killed.
        if not driver or select.select([driver.requests], [], [], 0)[0]:
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
