"""A Spark cluster on loopback, for the tests and the benchmarks. It needs pyspark and Java."""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 240


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for one in sockets:
            one.bind(("127.0.0.1", 0))
        return [one.getsockname()[1] for one in sockets]


def wait_until(condition: Callable[[], object], explain: Callable[[], str] = str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(explain())
        time.sleep(0.05)


class Spark:
    """A standalone master, and two workers of one core that know nothing of Rowmill or of S3."""

    programs = Path(sys.executable).parent

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port, self.page_port = free_ports(2)
        self.url = f"spark://127.0.0.1:{self.port}"
        # Drivers need these too.
        self.env = {
            "PATH": f"{self.programs}:/usr/bin:/bin",
            "PYSPARK_PYTHON": sys.executable,
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        }
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, role: str, *words: object) -> None:
        env = {
            **self.env,
            "SPARK_LOCAL_DIRS": str(self.folder / f"{name}-local"),
            "SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1 -Dspark.master.rest.enabled=false",
        }
        command = ("spark-class", f"org.apache.spark.deploy.{role}", "--host", "127.0.0.1")
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                [*command, *map(str, words)],
                cwd=self.folder,
                env=env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def start_worker(self, name: str) -> None:
        limits = ("--cores", 1, "--memory", "4g", "--webui-port", free_ports(1)[0])
        self.start(name, "worker.Worker", *limits, "--work-dir", self.folder / name, self.url)

    def kill(self, name: str) -> None:
        """With its executor, as when its machine is lost."""
        process = self.processes.pop(name)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def state(self) -> dict[str, Any]:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.page_port)) as link:
            try:
                link.request("GET", "/json/")
                return dict(json.load(link.getresponse()))
            except (OSError, ValueError):
                return {}

    def logs(self) -> str:
        paths = [*self.folder.glob("*.log"), *self.folder.glob("*/app-*/*/std*")]
        return "".join(path.read_text(errors="replace") for path in paths)

    def wait_until_idle(self) -> None:
        def is_idle() -> bool:
            state = self.state()
            return state.get("aliveworkers") == 2 and not state["activeapps"]

        wait_until(is_idle, lambda: self.logs()[-3000:])


@contextlib.contextmanager
def start_spark(folder: Path) -> Iterator[Spark]:
    spark = Spark(folder)
    try:
        ports = ("--port", spark.port, "--webui-port", spark.page_port)
        spark.start("master", "master.Master", *ports)
        wait_until(spark.state, spark.logs)
        for name in ("one", "two"):
            spark.start_worker(name)
        spark.wait_until_idle()
        yield spark
    finally:
        for name in list(spark.processes):
            spark.kill(name)
