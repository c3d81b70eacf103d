"""Files that change while a job reads them."""

import os
import subprocess
import threading
import time

import pytest
from helpers import Rowmill, assert_same


@pytest.mark.parametrize("whole_lines", [True, False])
def test_a_file_that_is_appended_to_loads_each_record_once(tmp_path, whole_lines):
    rowmill, done, written = Rowmill(tmp_path), threading.Event(), 20_000
    path = tmp_path / "live.jsonl"
    path.write_text("".join(f'{{"n":{n}}}\n' for n in range(written)))

    def append():
        nonlocal written
        with path.open("ab", buffering=0) as out:
            held = b""
            while not done.is_set():
                line = held + b'{"n":%d}\n' % written
                cut = len(line) if whole_lines else len(line) - 4
                out.write(line[:cut])
                held, written = line[cut:], written + 1
                time.sleep(0.0002)
            out.write(held)

    writer = threading.Thread(target=append)
    writer.start()
    try:
        # A line that is cut off in a file which seems to stand still is a bad record.
        for _ in range(5):
            call = [os.environ["ROWMILL"], "import", "live.jsonl", "--table=t"]
            result = subprocess.run(call, cwd=tmp_path, capture_output=True)
            assert result.returncode == 0 or (not whole_lines and b"not JSON" in result.stderr)
    finally:
        done.set()
        writer.join()
    rowmill.run("import", "live.jsonl", "--table=t")
    assert_same([row["info:n"] for row in rowmill.rows("scan", "t")], list(range(written)))
