"""The manual's links lead somewhere, its index is whole, and its sessions print what they show."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted((ROOT / "docs").glob("*.md"))
FENCED = re.compile(r"^```(\w*).*?\n(.*?)^```", re.M | re.S)


def prose(page):
    return FENCED.sub("", page.read_text())


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links():
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in [ROOT / "README.md", *PAGES]
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(PAGES) - {path for path, _ in links(ROOT / "README.md")} == set()


def steps(page):
    for language, text in FENCED.findall(page.read_text()):
        if language == "console":
            for command, shown in re.findall(r"^\$ (.*\n(?:> .*\n)*)((?:[^$].*\n)*)", text, re.M):
                yield command.replace("\n> ", "\n"), shown


def on_a_terminal(command, folder):
    leader, follower = os.openpty()
    subprocess.run(["bash", "-c", command], cwd=folder, stdout=follower, stderr=follower)
    os.write(follower, b"\0")
    printed = b""
    while not printed.endswith(b"\0"):
        printed += os.read(leader, 4096)
    os.close(follower)
    os.close(leader)
    return printed[:-1].decode().replace("\r\n", "\n")


def piped(command, folder):
    return subprocess.check_output(
        ["bash", "-c", command], cwd=folder, stderr=subprocess.STDOUT, text=True
    )


def as_seen(text):
    """Without times, styles, and lines of progress that were written over."""
    return re.sub(r" \(\d+\.\d+ s\)|\x1b\[[\d;]*[mK]|.*\r", "", text)


@pytest.mark.parametrize(
    ("page", "run"),
    [("README.md", on_a_terminal), ("docs/guide.md", piped), ("docs/triples.md", piped)],
)
def test_sessions(page, run, tmp_path):
    session = list(steps(ROOT / page))
    assert len(session) > 3
    for command, shown in session:
        assert as_seen(run(command, tmp_path)) == as_seen(shown), command
