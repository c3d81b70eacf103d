"""Rowmill's command. It is told the key and the timestamp, and works out the types itself."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ..answers import read_csv
from ..datasets import Dataset
from ..generate import input_path
from ..rig import Rig, Sample
from .engine import REGEX, Engine
from .grouping import Condition, Grouping

TABLE = "t"


class Rowmill(Engine):
    name = "rowmill"

    def __init__(self, rig: Rig, *job_options: str) -> None:
        super().__init__(rig)
        self.job_options = [f"--threads={rig.threads}", f"--temp-dir={rig.work}", *job_options]

    def command(self, store: Path, *arguments: str | Path, output: Path | None = None) -> Sample:
        return self.rig.run(*self.command_line(store, *arguments), output=output)

    def command_line(self, store: Path, *arguments: str | Path) -> list[str | Path]:
        return [self.rig.build / "rowmill", *arguments, f"--home={store}", *self.job_options]

    def print_csv(self, store: Path, arguments: Sequence[str | Path], output: Path) -> Sample:
        return self.command(store, *arguments, "--format=csv", output=output)

    def produce(self, producer: str | Path, options: Sequence[str], store: Path) -> Sample:
        return self.command(store, "produce", TABLE, f"--producer={producer}", *options)

    def shell(self, store: Path, statements: str) -> Sample:
        return self.command(store, "shell", f"--expr={statements}")

    def load(self, dataset: Dataset, store: Path) -> Sample:
        return self.load_file(dataset, input_path(self.rig, dataset), store)

    def load_file(self, dataset: Dataset, path: Path, store: Path) -> Sample:
        options = [f"--table={TABLE}"]
        if dataset.key:
            options.append(f"--key={dataset.key}")
        if dataset.timestamp:
            options.append(f"--timestamp={dataset.timestamp}")
        if dataset.format == "xml":
            options.append("--record-tag=order")
        return self.command(store, "import", path, *options)

    def derive(self, store: Path) -> Sample:
        columns = ["--from=info:email", "--to=derived:domain"]
        return self.produce("regex", [*columns, f"--regex={REGEX}"], store)

    def group(self, dataset: Dataset, store: Path | None, by: Grouping, output: Path) -> Sample:
        versions = "all" if dataset.versioned and not by.newest else "1"
        table: list[str | Path] = [TABLE, f"--max-versions={versions}"]
        source = table if store else [input_path(self.rig, dataset)]
        options = [f"--by={','.join(by.by)}", f"--agg={','.join(by.aggregates)}", "--format=csv"]
        options += [f"--where={each.sql}" for each in by.where]
        return self.command(store or self.rig.work, "group", *source, *options, output=output)

    def scan(
        self, dataset: Dataset, store: Path, where: Sequence[Condition], output: Path
    ) -> Sample:
        return self.print_csv(store, ["scan", TABLE, *(f"--where={c.sql}" for c in where)], output)

    def get(self, dataset: Dataset, store: Path, key: str, output: Path) -> Sample:
        return self.command(store, "get", TABLE, key, "--format=csv", output=output)

    def read(self, store: Path, command: str, *options: str) -> pl.LazyFrame:
        output = store.with_suffix(".csv")
        self.command(store, command, TABLE, *options, "--format=csv", output=output)
        return read_csv(output)

    def loaded(self, dataset: Dataset, store: Path) -> pl.LazyFrame:
        if not dataset.timestamp:
            return self.read(store, "scan")
        # Grouping by everything lists each write with its timestamp. No two records are equal, so
        # one that was stored twice is left out, and fails the comparison.
        by = ",".join([*dataset.cells, "$timestamp"])
        writes = self.read(store, "group", "--max-versions=all", f"--by={by}")
        return writes.filter(pl.col("count") == "1").rename({"$timestamp": dataset.timestamp})

    def derived(self, store: Path) -> pl.LazyFrame:
        return self.read(store, "scan", "--columns=derived:domain")
