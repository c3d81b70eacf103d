"""DuckDB's native command, which is both a peer and the generator of the data."""

from importlib.metadata import distribution
from pathlib import Path

from .rig import Rig, Sample


def literal(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def duckdb(rig: Rig, sql: str, *arguments: str | Path) -> Sample:
    binary = str(distribution("duckdb-cli").locate_file("duckdb_cli/duckdb"))
    settings = f"SET threads = {rig.threads}; SET autoinstall_known_extensions = false;"
    return rig.run(binary, "-no-init", "-bail", *arguments, "-c", f"{settings} {sql}")
