"""Checks that each folder includes only from those above it, as docs/architecture.md lists them.

Usage: check_layers.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "include/rowmill"
# From the top down. Folders in one tuple do not know each other.
LAYERS = [
    (PUBLIC,),
    ("src/base",),
    ("src/fs",),
    ("src/cluster",),
    ("src/data",),
    ("src/store", "src/formats"),
    ("src/engine",),
    ("src/triples",),
    ("src/sparql",),
    ("src/host",),
    ("src/jobs",),
    ("src/shell",),
    ("src/spark",),
    ("src/cli",),
    ("src/api",),
]
ON_THE_PUBLIC_API = ["modules", "examples", "python", "bench"]
INCLUDE_PATH = ["include", "src"]
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')
SUFFIXES = {".c", ".h", ".cpp", ".inc"}


def allowed_folders() -> dict[str, set[str]]:
    allowed = {folder: {folder, PUBLIC} for folder in ON_THE_PUBLIC_API}
    above: set[str] = set()
    for layer in LAYERS:
        allowed |= {folder: above | {folder} for folder in layer}
        above |= set(layer)
    return allowed


def folder_of(path: Path) -> str:
    return "/".join(path.parts[: 2 if path.parts[0] in INCLUDE_PATH else 1])


def includes(root: Path, source: Path) -> Iterator[tuple[int, Path]]:
    """The project's own files that a source includes, found as the compiler would, by line."""
    for number, line in enumerate((root / source).read_text(encoding="utf-8").split("\n"), 1):
        if not (match := INCLUDE.match(line)):
            continue
        places = [source.parent] * (match[1] == '"') + [Path(it) for it in INCLUDE_PATH]
        for path in ((root / place / match[2]).resolve() for place in places):
            if path.is_file() and path.is_relative_to(root):
                yield number, path.relative_to(root)
                break


def faults(root: Path) -> Iterator[str]:
    allowed = allowed_folders()
    for top in INCLUDE_PATH + ON_THE_PUBLIC_API:
        for path in sorted(it for it in (root / top).rglob("*") if it.suffix in SUFFIXES):
            source = path.relative_to(root)
            folder = folder_of(source)
            if folder not in allowed:
                yield f"{source}: {folder} is no layer; add it to {Path(__file__).name}"
                continue
            for number, included in includes(root, source):
                if folder_of(included) not in allowed[folder]:
                    yield f"{source}:{number}: {folder} may not include {included}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    found = list(faults(root.resolve()))
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
