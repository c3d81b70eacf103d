"""Runs in an interpreter of its own, which holds nothing but chDB."""

import time
from collections.abc import Sequence


def execute(database: str, statements: Sequence[str], time_opening: bool = False) -> float:
    from chdb.session import Session

    start = time.perf_counter()
    with Session(database) as session:
        if not time_opening:
            start = time.perf_counter()
        for statement in statements:
            session.query(statement)
        return time.perf_counter() - start
