from collections.abc import Callable
from typing import Any, NewType, NoReturn

VERSION: str
Store = NewType("Store", object)
Table = NewType("Table", object)
Reader = NewType("Reader", object)
Job = NewType("Job", object)
# A name, a format, and the types below it.
Column = tuple[str, str, list[Column]]

def set_hooks(
    error: Callable[[int, bytes], BaseException],
    loads: Callable[[str], object],
    simplify: Callable[[object], object],
    warn: Callable[[bytes], None],
    /,
) -> None: ...
def store_open(home: bytes, threads: int, memory: int, temp_dir: bytes, /) -> Store: ...
def store_execute(store: Store, instance: str | None, statements: str, /) -> str: ...
def store_list(store: Store, instance: str, /) -> list[str]: ...
def store_stream(store: Store, words: tuple[bytes, ...], /) -> object: ...
def stream_columns(stream: object, /) -> Column: ...
def table_open(store: Store, name: str, /) -> Table: ...
def table_layout(table: Table, /) -> str: ...
def table_rollback(table: Table, commit: int, /) -> None: ...
def table_check(table: Table, /) -> None: ...
def table_compact(table: Table, /) -> None: ...

# Each write is a kind, a key, a column, a value and a time. It gives the last increment's total.
def table_write(
    table: Table, writes: tuple[tuple[int, object, str | None, object, int], ...], /
) -> int: ...
def reader_open(
    table: Table,
    columns: tuple[bytes, ...],
    max_versions: int,
    min_time: int,
    max_time: int,
    as_of_commit: int,
    as_of_time: int,
    /,
) -> Reader: ...
def reader_get(reader: Reader, key: object, /) -> dict[str, Any] | None: ...

# It gives the job, its commit and its counters; or what a part raised, with the part's name, a noun
# and the row or key; or what an executor made of those.
def job_run(
    store: Store,
    words: tuple[bytes, ...],
    python: bytes,
    stream: object,
    is_resident: bool,
    parts: tuple[tuple[object, ...], ...],
    executor: bytes | None,
    is_main_thread: bool,
    /,
) -> (
    tuple[Job, int, list[tuple[str, int]]]
    | tuple[BaseException, tuple[str, str, object] | None]
    | bytes
): ...
def job_execute(
    arguments: tuple[bytes, ...],
    parts: tuple[tuple[object, ...], ...],
    confess: Callable[[BaseException, tuple[str, str, object] | None], bytes],
    /,
) -> NoReturn: ...
def job_rows(job: Job, /) -> object: ...
