"""Compressed input, written by Python's own packers."""

import bz2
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
