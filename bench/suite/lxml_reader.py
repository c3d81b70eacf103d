"""Runs in an interpreter of its own, which holds nothing but lxml."""

import time
from pathlib import Path


def read_fields(path: Path, tag: str, field_count: int) -> float:
    """Takes the text of every field of every record, and stores nothing."""
    from lxml import etree

    start = time.perf_counter()
    seen = 0
    for _, record in etree.iterparse(str(path), tag=tag):
        seen += len([field.text for field in record])
        record.clear()
        while record.getprevious() is not None:
            del record.getparent()[0]
    if seen != field_count:
        raise ValueError(f"lxml read {seen} fields of {field_count}")
    return time.perf_counter() - start
