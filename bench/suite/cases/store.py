"""Gets and puts through the C API, reads after many small commits, and very large rows."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import polars as pl

from ..answers import Kind, read_csv
from ..datasets import LINES, ORDERS
from ..engines.rowmill import TABLE, Rowmill
from ..generate import input_path, records
from ..race import Case, Contender, Lineup, Timing
from ..rig import Rig, Sample, bytes_under, fresh_folder
from . import lineups
from .jobs import BY_COUNTRY

GETS = 300_000
BATCHED_PUTS = 100_000
SINGLE_PUTS = 1000
SMALL_COMMITS = 10_000
PAGING_MIB = 64


def _client(rig: Rig, name: str, store: Path) -> list[str | Path]:
    return [rig.build / f"bench/client_{name}", store, str(rig.threads)]


def _rows(rig: Rig) -> pl.LazyFrame:
    """In random order."""
    return records(rig, ORDERS).select(*ORDERS.cells)


def _changes(rig: Rig, count: int) -> pl.LazyFrame:
    """Random rows, each with the values of another."""
    return _rows(rig).head(count).with_columns(pl.exclude("id").reverse())


def _as_file(rig: Rig, rows: pl.LazyFrame) -> Path:
    rows.sink_csv(rig.work / "rows.csv")
    return rig.work / "rows.csv"


@cache
def _loaded(rig: Rig, name: str) -> Path:
    if name == "rowmill":
        return Rowmill(rig).table_of(ORDERS)
    store = fresh_folder(rig.work / name)
    rig.run(*_client(rig, name, store), "load", _as_file(rig, _rows(rig).sort("id")))
    return store


def _stores(rig: Rig, peer: str) -> dict[str, Path]:
    return {
        name: _loaded(rig, name) for name in ("rowmill", peer) if name in ("rowmill", *rig.peers)
    }


def _gets(peer: str, rig: Rig) -> Lineup:
    stores, count = _stores(rig, peer), rig.scaled(GETS)
    wanted = _rows(rig).head(count)
    rows = _as_file(rig, wanted)

    def contender(name: str, store: Path) -> Contender:
        answer = rig.work / f"{name}.csv"
        run = partial(rig.run_self_timed, *_client(rig, name, store), "get", rows, answer)
        return Contender(name, run, partial(read_csv, answer))

    contenders = [contender(name, store) for name, store in stores.items()]
    return Lineup(contenders, ORDERS.cells, wanted, operations=count)


def _puts(peer: str, count: int, batch: int, rig: Rig) -> Lineup:
    stores, count = _stores(rig, peer), rig.scaled(count)
    changes = _changes(rig, count)
    rows = _as_file(rig, changes)

    def contender(name: str, store: Path) -> Contender:
        copy, answer = rig.work / f"{name}-copy", rig.work / f"{name}.csv"

        def run() -> Sample:
            fresh_folder(copy, copy_of=store)
            sample = rig.run_self_timed(*_client(rig, name, copy), "put", rows, str(batch))
            return replace(sample, disk_bytes=bytes_under(copy))

        def read_back() -> pl.LazyFrame:
            rig.run(*_client(rig, name, copy), "get", rows, answer)
            return read_csv(answer)

        return Contender(name, run, read_back)

    contenders = [contender(name, store) for name, store in stores.items()]
    return Lineup(contenders, ORDERS.cells, changes, operations=count)


def _two_syncs(ours: Timing, _: Mapping[str, Timing]) -> dict[str, bool]:
    syncs = ours.last.syncs
    return {"a median of at most two syncs": syncs is not None and 1 <= syncs.median <= 2}


@cache
def _aged_and_fresh(rig: Rig) -> dict[str, Path]:
    """A table after the small commits, and one into which the same values were imported."""
    engine, changes = Rowmill(rig), _changes(rig, rig.scaled(SMALL_COMMITS))
    aged = fresh_folder(rig.work / "aged", copy_of=engine.table_of(ORDERS))
    rig.run(*_client(rig, "rowmill", aged), "put", _as_file(rig, changes), "1")
    fresh = fresh_folder(rig.work / "fresh")
    engine.load_file(ORDERS, _as_file(rig, records(rig, ORDERS).update(changes, on="id")), fresh)
    return {"rowmill": aged, "fresh table": fresh}


def _aged_get(rig: Rig) -> Lineup:
    contenders = [
        replace(lineups.getter(Rowmill(rig), ORDERS, store), name=name)
        for name, store in _aged_and_fresh(rig).items()
    ]
    return Lineup(contenders, ORDERS.cells)


def _aged_group(rig: Rig) -> Lineup:
    contenders = [
        replace(lineups.grouper(Rowmill(rig), ORDERS, store, BY_COUNTRY), name=name)
        for name, store in _aged_and_fresh(rig).items()
    ]
    return Lineup(contenders, BY_COUNTRY.columns(ORDERS))


def _paging(cells: str, rig: Rig) -> Lineup:
    store, answer = fresh_folder(rig.work / cells), rig.work / "cells.csv"
    Rowmill(rig).shell(
        store,
        f"CREATE TABLE {TABLE} WITH LOCALITY GROUP default (MAXVERSIONS = INFINITY, "
        'FAMILY info (line "string"), MAP TYPE FAMILY lines "string");',
    )
    pager, lines = (rig.build / "bench/pager", store, cells), input_path(rig, LINES)
    rig.run(*pager, "fill", lines)
    run = partial(rig.run, *pager, "page", str(PAGING_MIB * 2**20), output=answer)
    return Lineup(
        [Contender("rowmill", run, partial(read_csv, answer))],
        {"number": Kind.LONG, "line": Kind.TEXT},
        pl.scan_lines(lines, name="line").with_row_index("number", offset=1),
        [lineups.input_note(rig, LINES)],
    )


CASES = [
    Case("gets", "Warm random gets of whole rows, against RocksDB", partial(_gets, "rocksdb"), 1),
    Case("gets-sqlite", "The same gets, against SQLite", partial(_gets, "sqlite")),
    Case(
        "puts",
        "Random puts in durable batches of 1,000, against SQLite",
        partial(_puts, "sqlite", BATCHED_PUTS, 1000),
        2,
    ),
    Case(
        "puts-rocksdb",
        "The same puts, against RocksDB",
        partial(_puts, "rocksdb", BATCHED_PUTS, 1000),
    ),
    Case(
        "single-puts",
        "Durable puts of one row each, against SQLite",
        partial(_puts, "sqlite", SINGLE_PUTS, 1),
        conditions=_two_syncs,
    ),
    Case("aged-get", "One get after many small commits", _aged_get, 1 / 1.5),
    Case("aged-group", "Count and sum after many small commits", _aged_group, 1 / 1.5),
    *(
        Case(
            f"page-{cells}",
            f"Page through the {cells} of one large row",
            partial(_paging, cells),
            conditions=lineups.peak_within(PAGING_MIB),
            patience=1,
        )
        for cells in ("versions", "qualifiers")
    ),
]
