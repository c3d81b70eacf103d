"""Stores, and the jobs that may read files."""

from __future__ import annotations

import datetime as dt
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, Protocol, cast

from . import _native, _shipping, errors
from ._parts import Code, Part, Retype, Type
from ._values import Path, as_list
from ._words import words_of
from .rows import Result, Rows
from .table import Table


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = ..., /) -> object: ...


Names = str | Iterable[str]
Files = Path | Sequence[Path]
# A str is a table's name or a path, as on the command line.
Source = Table | Files | ArrowStream


def _size(size: int | str | None) -> int:
    if not isinstance(size, str):
        return size or 0
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT]?)(?:i?B)?", size, re.IGNORECASE)
    if not found:
        raise errors.InvalidError(f"memory takes a size such as 256M or 4G, not {size!r}")
    return int(float(found[1]) * 1024 ** " KMGT".index(found[2].upper() or " "))


def _is_in_memory(data: object) -> bool:
    """A table of pyarrow, Polars or pandas, as against a reader or a query."""
    return type(data).__name__ in ("Table", "RecordBatch", "DataFrame", "Result")


def _arguments(source: Source) -> list[Path]:
    if isinstance(source, Table):
        return [source.uri]
    if hasattr(source, "__arrow_c_stream__"):
        return ["-"]
    if isinstance(source, str):
        return [source]
    paths: object = [source] if isinstance(source, os.PathLike) else source
    paths = list(paths) if isinstance(paths, Iterator) else paths
    if not isinstance(paths, Sequence) or not all(isinstance(p, str | os.PathLike) for p in paths):
        raise TypeError(
            f"a {type(source).__name__} is no input: give paths, or an object with "
            "__arrow_c_stream__"
        )
    return [path if isinstance(path, str) else os.path.abspath(path) for path in paths]


def _absolute(path: Path) -> str:
    """A URL, as of S3 or HDFS, stays as it is."""
    text = os.fspath(path)
    return text if re.match(r"[a-z0-9]+://", text) else os.path.abspath(text)


def _blame(exception: BaseException, place: tuple[str, str, object] | None) -> BaseException:
    if place and isinstance(exception, Exception):
        note = f"in {place[0]}, at {place[1]} {place[2]!r:.500}"
        setattr(exception, "__notes__", [*getattr(exception, "__notes__", []), note])  # noqa: B010
    return exception


class Store:
    """The tables under one folder. Threads and processes may share it.

    Further keyword arguments of a job are the command's options, with _ for -.
    """

    def __init__(
        self,
        home: Path | None = None,
        *,
        threads: int | None = None,
        memory: int | str | None = None,
        temp_dir: Path | None = None,
    ) -> None:
        if home == "" or min(threads or 0, _size(memory)) < 0:
            raise errors.InvalidError("the home is empty, or threads or memory is negative")
        self.home = _absolute(home or os.environ.get("ROWMILL_HOME") or "rowmill-data")
        temp = os.fsencode(_absolute(temp_dir)) if temp_dir else b""
        self._store: _native.Store | None = _native.store_open(
            os.fsencode(self.home), threads or 0, _size(memory), temp
        )

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<rowmill.Store at {self.home}>"

    def close(self) -> None:
        """Results that were made before stay readable."""
        self._store = None

    @property
    def _handle(self) -> _native.Store:
        if self._store is None:
            raise errors.InvalidError("the store is closed")
        return self._store

    def _stream(self, words: tuple[bytes, ...]) -> Rows:
        store = self._handle
        rows = Rows(lambda: _native.store_stream(store, words))
        rows.__arrow_c_stream__()  # A wrong call fails here, and not in some other library.
        return rows

    def _run(
        self,
        command: str,
        arguments: Iterable[Path],
        options: Mapping[str, object],
        source: object = None,
        parts: Sequence[Part] = (),
    ) -> Result:
        options = {**options, **{part.role: part.name for part in parts}}
        words = words_of(command, arguments, options)
        export = getattr(source, "__arrow_c_stream__", None)
        while True:
            with _shipping.executor(parts if options.get("engine") == "spark" else ()) as executor:
                outcome = _native.job_run(
                    self._handle,
                    words,
                    os.fsencode(sys.executable or ""),
                    export() if export else None,
                    _is_in_memory(source),
                    tuple(part.description() for part in parts),
                    executor,
                    threading.current_thread() is threading.main_thread(),
                )
            if isinstance(outcome, bytes):
                outcome = _shipping.raised(outcome)
            if len(outcome) == 3:
                return Result(outcome[0], outcome[1], dict(outcome[2]))
            if not isinstance(outcome[0], Retype):
                raise _blame(*outcome)
            role, half, found = outcome[0].args
            (part,) = (part for part in parts if part.role == role)
            if export and not (_is_in_memory(source) or isinstance(source, Rows)):
                raise errors.InvalidError(
                    f"{part.name} gives other types than were guessed, and its input can be read "
                    "only once; annotate it, or give key_type= and value_type="
                )
            part.halves[half].widen(found)

    def table(self, name: str) -> Table:
        """`name` is TABLE, INSTANCE/TABLE or a kiji:// URI."""
        return Table(self, name)

    def tables(self, instance: str = "default") -> list[str]:
        return _native.store_list(self._handle, instance)

    def execute(self, statements: str, instance: str | None = None) -> str:
        """Runs statements of the shell up to the first that fails, and gives what they print."""
        return _native.store_execute(self._handle, instance, statements)

    shell = execute

    def import_(
        self,
        data: Files | ArrowStream,
        table: str | Table,
        key: Names | None = None,
        *,
        timestamp: str | None = None,
        types: Mapping[str, type | str] | None = None,
        max_rejects: int | Literal["all"] | None = None,
        replace: bool | None = None,
        force: bool | None = None,
        **options: object,
    ) -> Result:
        """Loads files, or anything with __arrow_c_stream__, as one commit."""
        options.update(key=key, timestamp=timestamp, types=types, max_rejects=max_rejects)
        options.update(table=getattr(table, "uri", table), replace=replace, force=force)
        return self._run("import", _arguments(data), options, data)

    def group(
        self,
        source: Source,
        by: Names | None = None,
        agg: Names | None = None,
        *,
        where: Names | None = None,
        max_versions: Literal[1, "all"] | None = None,
        output: Path | None = None,
        **options: object,
    ) -> Result:
        """Gives a row for each group, in key order. `agg` is as in ["count", "sum:amount"]."""
        options.update(by=by, agg=agg, where=where, max_versions=max_versions, output=output)
        return self._run("group", _arguments(source), options, source)

    def window(
        self,
        source: Files,
        output: Path,
        by: Names | None = None,
        agg: Names | None = None,
        *,
        days: int | None = None,
        end: dt.date | str | None = None,
        allow_missing: bool | None = None,
        table: str | Table | None = None,
        export: Path | None = None,
        rows: bool = True,
        **options: object,
    ) -> Result:
        """Keeps aggregates over dated folders current. Without `rows`, none are read back."""
        options.update(output=output, by=by, agg=agg, days=days, end=end, export=export)
        options.update(allow_missing=allow_missing, table=getattr(table, "uri", table))
        if rows and not export:
            options.setdefault("format", "arrow")
        return self._run("window", _arguments(source), options, source)

    def mapreduce(
        self,
        source: Source,
        mapper: Code,
        reducer: Code | None = None,
        *,
        combiner: Code | None = None,
        columns: Names | None = None,
        batch: bool | Names = False,
        key_type: Type | None = None,
        value_type: Type | None = None,
        result_type: Type | None = None,
        output: Path | None = None,
        **options: object,
    ) -> Result:
        """Gives rows of `key` and `value`.

        A mapper gets the columns that its parameters name, and yields (key, value) tuples. A
        reducer gets a key and an iterator of its values, and returns one value or yields tuples.
        `batch` names those that get Arrow data instead; True is the mapper.
        """
        batched = ["mapper"] if batch is True else as_list(batch or None)
        details = {
            "mapper": {"columns": columns, "key_type": key_type, "value_type": value_type},
            "combiner": {},
            "reducer": {"value_type": result_type},
        }
        parts = []
        for role, code in (("mapper", mapper), ("combiner", combiner), ("reducer", reducer)):
            if callable(code):
                given = cast("dict[str, None]", details[role])
                parts.append(Part(role, code, batch=role in batched, **given))
            else:
                options[role] = code
        if columns and not callable(mapper):
            options["columns"] = ",".join(as_list(columns))
        return self._run(
            "mapreduce", _arguments(source), options | {"output": output}, source, parts
        )

    def run(
        self, module: Path | None = None, input: Table | Files | None = None, **options: object
    ) -> Result:
        """Runs an analysis module, or with config_file= a pipeline of them."""
        options["input"] = None if input is None else _arguments(input)
        return self._run("run", [module] if module else [], options)
