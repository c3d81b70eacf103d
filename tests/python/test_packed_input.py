"""Compressed input, written by Python's own packers."""

import bz2
import gzip
import lzma

import pytest
from helpers import Rowmill, seeded


@pytest.mark.parametrize(("extension", "pack"), [("bz2", bz2.compress), ("xz", lzma.compress)])
def test_streams_are_joined_and_damage_is_noticed(tmp_path, extension, pack):
    rng, rowmill = seeded(extension), Rowmill(tmp_path)
    numbers = [rng.randrange(2**40) for _ in range(60_000)]
    text = "".join(f'{{"k":"a","n":{number}}}\n' for number in numbers).encode()
    packed = pack(b"") + pack(text[:1001]) + pack(text[1001:])
    path = tmp_path / f"in.jsonl.1.{extension}"
    call = ["group", path.name, "--by=k", "--agg=count,sum:n"]

    path.write_bytes(packed)
    assert rowmill.rows(*call) == [{"k": "a", "count": len(numbers), "sum_n": sum(numbers)}]
    path.write_bytes(packed[:-5])
    assert b"cut short" in rowmill.run(*call, status=1).stderr
    path.write_bytes(packed[:5000] + bytes([packed[5000] ^ 1]) + packed[5001:])
    assert b"damaged" in rowmill.run(*call, status=1).stderr


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("size", "encoding"), [(3 << 20, None), (3_000_001, "UTF-16")])
def test_a_long_copy_is_exact(tmp_path, threads, size, encoding):
    rowmill = Rowmill(tmp_path, ([f"--threads={threads}"], "avx512"))
    text = seeded(size).randbytes(size).hex()[:size]
    data = text.encode(encoding or "ascii")
    packed = gzip.compress(data[:700_001], 1) + gzip.compress(data[700_001:], 1)
    call = ["group", "in.gz", "--input-format=whole", "--by=text"]
    call += [f"--encoding={encoding}"] if encoding else []

    (tmp_path / "in.gz").write_bytes(packed)
    assert rowmill.rows(*call) == [{"text": text, "count": 1}]
    (tmp_path / "in.gz").write_bytes(packed[:-5])
    assert b"cut short" in rowmill.run(*call, status=1).stderr
    (tmp_path / "in.gz").write_bytes(packed[:-8] + bytes(4) + packed[-4:])
    assert b"damaged" in rowmill.run(*call, status=1).stderr
