"""Imports of other formats, and by Kiji's statements."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from .. import lxml_reader
from ..answers import Kind
from ..datasets import LOG, RECORDS, SMALL_FILES, XML, Dataset
from ..engines.rowmill import TABLE, Rowmill
from ..generate import input_path, records
from ..race import Case, Contender, Lineup
from ..rig import Rig, Sample, bytes_under, fresh_folder
from . import lineups
from .lineups import BUDGET, BUDGET_MIB, peak_within

AVRO_TYPES = {
    Kind.TEXT: "string",
    Kind.CATEGORY: "string",
    Kind.LONG: "long",
    Kind.DOUBLE: "double",
}


def _xml(rig: Rig) -> Lineup:
    engine = Rowmill(rig)
    contenders = [lineups.importer(engine, XML, engine.store_for(XML))]
    if "lxml" in rig.peers:
        fields = rig.scaled(XML.rows) * len(XML.fields)
        read = partial(lxml_reader.read_fields, input_path(rig, XML), "order", fields)
        contenders.append(Contender("lxml", partial(rig.run_python, read), None, once=True))
    return Lineup(contenders, XML.columns, records(rig, XML), [lineups.input_note(rig, XML)])


def _cell_names(dataset: Dataset) -> list[str]:
    return [name for name in dataset.cells if name != dataset.key]


def _create_table(dataset: Dataset) -> str:
    cells = ", ".join(
        f'{name} "{AVRO_TYPES[dataset.cells[name]]}"' for name in _cell_names(dataset)
    )
    return (
        f"CREATE TABLE {TABLE} ROW KEY FORMAT ({dataset.key} STRING) "
        f"WITH LOCALITY GROUP default (MAXVERSIONS = INFINITY, FAMILY info ({cells}));"
    )


def _load_data(engine: Rowmill, dataset: Dataset, store: Path) -> Sample:
    mapping = f"DEFAULT FAMILY info, {dataset.key} => $ENTITY, {dataset.timestamp} => $TIMESTAMP"
    statement = (
        f"MODULE bulkimport; LOAD DATA INFILE '{input_path(engine.rig, dataset)}' "
        f"INTO TABLE {TABLE} DIRECT MAP FIELDS AS ({mapping});"
    )
    return engine.shell(store, statement)


def _bulk_import(engine: Rowmill, dataset: Dataset, store: Path) -> Sample:
    columns = [{"name": name, "source": name} for name in _cell_names(dataset)]
    descriptor = {
        "name": TABLE,
        "version": "import-1.0",
        "entityIdSource": dataset.key,
        "overrideTimestampSource": dataset.timestamp,
        "families": [{"name": "info", "columns": columns}],
    }
    engine.scratch("json").write_text(json.dumps(descriptor))
    return engine.command(
        store,
        "bulk-import",
        f"-Dkiji.import.text.input.descriptor.path={engine.scratch('json')}",
        "--importer=org.kiji.mapreduce.lib.bulkimport.CSVBulkImporter",
        f"--input=format=text file={input_path(engine.rig, dataset)}",
        f"--output=format=kiji table=kiji://.env/default/{TABLE} nsplits=1",
    )


def _against_import(load: Callable[[Rowmill, Dataset, Path], Sample], rig: Rig) -> Lineup:
    """Both load a table that the same statement created."""
    engine = Rowmill(rig)

    def contender(name: str, load: Callable[[Rowmill, Dataset, Path], Sample]) -> Contender:
        store = rig.work / f"declared-{name}"

        def run() -> Sample:
            engine.shell(fresh_folder(store), _create_table(RECORDS))
            return replace(load(engine, RECORDS, store), disk_bytes=bytes_under(store))

        return Contender(name, run, partial(engine.loaded, RECORDS, store))

    return Lineup([contender("rowmill", load), contender("import", Rowmill.load)], RECORDS.columns)


CASES = [
    Case("jsonl", "Import JSON lines", partial(lineups.importing, RECORDS.stored_as("jsonl")), 3),
    Case("avro", "Import Avro", partial(lineups.importing, RECORDS.stored_as("avro")), 2),
    Case("gzip", "Import gzipped CSV", partial(lineups.importing, RECORDS.stored_as("csv.gz")), 2),
    Case("log", "Import access logs", partial(lineups.importing, LOG), 2),
    Case("small-files", "Import small CSV files", partial(lineups.importing, SMALL_FILES), 2),
    Case("load-data", "LOAD DATA, against import", partial(_against_import, _load_data), 1),
    Case("bulk-import", "bulk-import, against import", partial(_against_import, _bulk_import), 1),
    Case("xml", "Import XML, against lxml only reading it", _xml, 2),
    Case(
        "xml-in-budget",
        f"Import XML with {BUDGET}",
        partial(lineups.importing_in_budget, XML),
        conditions=peak_within(BUDGET_MIB),
    ),
]
