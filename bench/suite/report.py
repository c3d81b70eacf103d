"""Results as text, Markdown and JSON."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from .race import Result, Timing
from .rig import Rig

HEADER = ["Rowmill", "Fastest peer", "Ratio", "Peak memory", "On disk", "Targets"]


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def _size(count: int | None) -> str:
    if count is None:
        return ""
    return f"{count / 2**20:,.0f} MiB" if count >= 10 * 2**20 else f"{count / 2**10:,.0f} KiB"


def _verdicts(result: Result) -> str:
    return "; ".join(
        f"{name}: {'met' if met else 'MISSED'}" for name, met in result.verdicts.items()
    )


def heading(rig: Rig) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{rig.threads} threads{f' of {model[1]}' if model else ''}, scale {rig.scale:g}, "
        f"seed {rig.seed}. Times are medians; a ratio is the fastest peer's time over Rowmill's.\n"
        "Rowmill's command and DuckDB are timed as whole processes; peers under Python, and "
        "programs on a C API, only while they work."
    )


def _timing_line(timing: Timing, operations: int | None) -> str:
    times = sorted(sample.seconds for sample in timing.runs)
    runs = f"{len(times)} timed" if times else "first run only"
    if len(times) > 1:
        runs += f", {_time(times[0])} to {_time(times[-1])}"
    line = f"  {timing.name:14}{_time(timing.seconds):>9}  {runs:32}"
    line += f"peak {_size(timing.peak_bytes):>9}"
    if timing.last.disk_bytes is not None:
        line += f"  disk {_size(timing.last.disk_bytes):>9}"
    if operations:
        line += f"  {operations / timing.seconds:,.0f} rows/s"
    if syncs := timing.last.syncs:
        line += f"  syncs a commit: median {syncs.median:g}, mean {syncs.mean:.2f}"
    return line


def details(result: Result) -> str:
    lines = [_timing_line(timing, result.operations) for timing in (result.ours, *result.peers)]
    lines += [f"  {note}" for note in result.notes]
    if result.ratio:
        lines.append(f"  ratio {result.ratio:.2f}x")
    if result.verdicts:
        lines.append(f"  target {_verdicts(result)}")
    return "\n".join(lines)


def _cells(result: Result) -> list[str]:
    peer = result.fastest_peer
    pair = [result.ours, peer] if peer else [result.ours]
    return [
        _time(result.ours.seconds),
        f"{peer.name} {_time(peer.seconds)}" if peer else "",
        f"{result.ratio:.2f}x" if peer else "",
        " / ".join(_size(timing.peak_bytes) for timing in pair),
        " / ".join(filter(None, (_size(timing.last.disk_bytes) for timing in pair))),
        _verdicts(result),
    ]


def summary(results: Sequence[Result]) -> str:
    rows = [["Case", *HEADER], *([result.case.name, *_cells(result)] for result in results)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def as_markdown(rig: Rig, results: Sequence[Result]) -> str:
    rows = [["Work", *HEADER], ["---"] * (1 + len(HEADER))]
    rows += [[result.case.title, *_cells(result)] for result in results]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"{heading(rig)}\nMemory and disk are Rowmill's, then the fastest peer's.\n\n{table}"


def as_json(rig: Rig, results: Sequence[Result]) -> str:
    cases = [
        {
            "name": result.case.name,
            "title": result.case.title,
            "ratio": result.ratio,
            "targets": result.verdicts,
            "operations": result.operations,
            "notes": result.notes,
            "tools": [
                {"median_seconds": timing.seconds, **asdict(timing)}
                for timing in (result.ours, *result.peers)
            ],
        }
        for result in results
    ]
    settings = {"threads": rig.threads, "scale": rig.scale, "seed": rig.seed}
    return json.dumps({**settings, "cases": cases}, indent=1) + "\n"
