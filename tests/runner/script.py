r"""Parses and runs end-to-end scripts (tests/scripts/AREA/*.test).

    # a comment
    $ a command           all commands of a script share one bash, in an empty folder
    > more of it
    a line of its stdout
    ! a line of its stderr
    ? its exit status, if not 0

`[..]` in an expected line matches any text. A leading `\` is dropped, for stdout that starts
with one of the marks above. Blank lines at the end of an output do not count.
"""

import difflib
import re
import shlex
import subprocess
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Step:
    line: int
    command: str
    stdout: list[str] = field(default_factory=list)
    stderr: list[str] = field(default_factory=list)
    status: int = 0


def parse(text):
    steps = []
    in_command = False
    for number, line in enumerate(text.split("\n"), 1):
        mark, rest = line[:2].rstrip(), line[2:]
        in_command = mark == "$" or (in_command and mark == ">")
        if mark == "$":
            steps.append(Step(number, rest))
        elif in_command:
            steps[-1].command += "\n" + rest
        elif line.startswith("#") or not (steps or line):
            continue
        elif not steps:
            raise ValueError(f"line {number}: output before any command")
        elif mark == "!":
            steps[-1].stderr.append(rest)
        elif mark == "?":
            steps[-1].status = int(rest)
        else:
            steps[-1].stdout.append(line.removeprefix("\\"))
    if not steps:
        raise ValueError("the script has no commands")
    return steps


def without_blank_end(lines):
    return "\n".join(lines).rstrip("\n").split("\n")


def line_matches(expected, actual):
    return re.fullmatch(".*".join(map(re.escape, expected.split("[..]"))), actual) is not None


def differences(name, expected, path):
    expected = without_blank_end(expected)
    actual = without_blank_end([path.read_bytes().decode(errors="backslashreplace")])
    if len(expected) == len(actual) and all(map(line_matches, expected, actual)):
        return []
    return list(difflib.unified_diff(expected, actual, f"expected {name}", name, lineterm=""))


def check(step, stem):
    status_file = stem.with_suffix(".status")
    if not status_file.exists():
        return ["the shell ended during this command"]
    problems = differences("stdout", step.stdout, stem.with_suffix(".out"))
    problems += differences("stderr", step.stderr, stem.with_suffix(".err"))
    status = int(status_file.read_text())
    if status != step.status:
        problems.append(f"exit status {status}, expected {step.status}")
    return problems


def run(path: Path, scratch: Path, timeout):
    """Returns a report on each command that did not do what the script says."""
    steps = parse(path.read_bytes().decode())
    folder = scratch / "work"
    folder.mkdir()
    program = scratch / "program.sh"
    with program.open("w", encoding="utf-8") as out:
        for step in steps:
            stem = shlex.quote(str(scratch / str(step.line)))
            out.write(f"eval {shlex.quote(step.command)} >{stem}.out 2>{stem}.err\n")
            out.write(f"echo $? >{stem}.status\n")
    subprocess.run(["bash", program], cwd=folder, stdin=subprocess.DEVNULL, timeout=timeout)
    return [
        "\n".join([f"{path}:{step.line}: $ {step.command}", *problems])
        for step in steps
        if (problems := check(step, scratch / str(step.line)))
    ]
