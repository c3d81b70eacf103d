"""The kinds of work that Rowmill and the analytical peers all do."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from ..answers import Kind, read_csv
from ..datasets import Dataset
from ..engines.chdb import ChDB
from ..engines.duckdb import DuckDB
from ..engines.engine import Engine
from ..engines.grouping import Condition, Grouping
from ..engines.polars import Polars, UncompressedPolars
from ..engines.rowmill import Rowmill
from ..generate import input_path, records
from ..race import Conditions, Contender, Lineup
from ..rig import Rig, Sample, bytes_under, fresh_folder

BUDGET_MIB = 256
BUDGET = f"--memory={BUDGET_MIB}M"


def engines(rig: Rig) -> list[Engine]:
    peers = [DuckDB(rig), Polars(rig), UncompressedPolars(rig), ChDB(rig)]
    return [Rowmill(rig), *(peer for peer in peers if peer.name in rig.peers)]


def peak_within(mebibytes: int) -> Conditions:
    return lambda ours, _: {f"within {mebibytes} MiB": ours.peak_bytes <= mebibytes * 2**20}


def input_note(rig: Rig, dataset: Dataset) -> str:
    size = bytes_under(input_path(rig, dataset))
    return f"the input is {rig.scaled(dataset.rows):,} records in {size / 1e6:,.1f} MB"


def importer(engine: Engine, dataset: Dataset, store: Path) -> Contender:
    def run() -> Sample:
        sample = engine.load(dataset, fresh_folder(store))
        return replace(sample, disk_bytes=bytes_under(store))

    return Contender(engine.name, run, partial(engine.loaded, dataset, store))


def importing(dataset: Dataset, rig: Rig) -> Lineup:
    contenders, notes = [], [input_note(rig, dataset)]
    for engine in engines(rig):
        if reason := engine.unreadable.get(dataset.format):
            notes.append(f"{engine.name} is left out: {reason}")
        else:
            contenders.append(importer(engine, dataset, engine.store_for(dataset)))
    return Lineup(contenders, dataset.columns, notes=notes)


def importing_in_budget(dataset: Dataset, rig: Rig) -> Lineup:
    ours = importer(Rowmill(rig, BUDGET), dataset, rig.work / "in-budget")
    return Lineup([replace(ours, once=True)], dataset.columns, records(rig, dataset))


def on_copy(
    name: str,
    store: Path,
    change: Callable[[Path], Sample],
    read: Callable[[Path], pl.LazyFrame],
) -> Contender:
    """Each run changes a new copy of the store, so none finds what an earlier one left."""
    copy = store.with_name(f"{name}-copy")
    return Contender(name, lambda: change(fresh_folder(copy, copy_of=store)), partial(read, copy))


def deriving(dataset: Dataset, rig: Rig) -> Lineup:
    tools = [
        on_copy(engine.name, engine.table_of(dataset), engine.derive, engine.derived)
        for engine in engines(rig)
    ]
    return Lineup(tools, {"id": Kind.TEXT, "domain": Kind.TEXT})


def to_csv(name: str, output: Path, write: Callable[[Path], Sample]) -> Contender:
    def run() -> Sample:
        output.unlink(missing_ok=True)
        return write(output)

    return Contender(name, run, partial(read_csv, output))


def grouper(engine: Engine, dataset: Dataset, store: Path | None, by: Grouping) -> Contender:
    output = store.with_suffix(".csv") if store else engine.scratch("csv")
    return to_csv(engine.name, output, partial(engine.group, dataset, store, by))


def grouping(dataset: Dataset, by: Grouping, rig: Rig) -> Lineup:
    tools = [grouper(engine, dataset, engine.table_of(dataset), by) for engine in engines(rig)]
    return Lineup(tools, by.columns(dataset))


def grouping_file(dataset: Dataset, by: Grouping, rig: Rig) -> Lineup:
    tools = [grouper(engine, dataset, None, by) for engine in engines(rig)]
    return Lineup(tools, by.columns(dataset))


def grouping_commits(dataset: Dataset, commits: int, by: Grouping, rig: Rig) -> Lineup:
    """Rowmill's table is as that many imports left it. The peers' tables are sorted as a whole."""
    ours, *peers = engines(rig)
    store, path = fresh_folder(rig.work / "commits"), rig.work / "commit.csv"
    for number in range(commits):
        records(rig, dataset).gather_every(commits, number).sink_csv(path)
        Rowmill(rig).load_file(dataset, path, store)
    tools = [grouper(peer, dataset, peer.table_of(dataset), by) for peer in peers]
    return Lineup([grouper(ours, dataset, store, by), *tools], by.columns(dataset))


def scanning(dataset: Dataset, where: Sequence[Condition], rig: Rig) -> Lineup:
    tools = [
        to_csv(engine.name, engine.scratch("csv"), partial(engine.scan, dataset, store, where))
        for engine in engines(rig)
        for store in [engine.table_of(dataset)]
    ]
    return Lineup(tools, dataset.cells)


def grouping_in_budget(dataset: Dataset, by: Grouping, rig: Rig) -> Lineup:
    ours = grouper(Rowmill(rig, BUDGET), dataset, Rowmill(rig).table_of(dataset), by)
    return Lineup([ours], by.columns(dataset), by.in_polars(dataset, records(rig, dataset)))


def getter(engine: Engine, dataset: Dataset, store: Path) -> Contender:
    key = records(engine.rig, dataset).select(dataset.key).head(1).collect().item()
    return to_csv(engine.name, store.with_suffix(".csv"), partial(engine.get, dataset, store, key))


def getting(dataset: Dataset, rig: Rig) -> Lineup:
    tools = [getter(engine, dataset, engine.table_of(dataset)) for engine in engines(rig)]
    return Lineup(tools, dataset.cells)
