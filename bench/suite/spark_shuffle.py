"""Moves opaque blocks from each task to each other, by one of two routes, and prints the seconds.

spark-submit runs it with the route, the count of blocks, and a folder that the workers share.
"""

import random
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from pyspark import SparkContext

BLOCK = 512 * 1024
TASKS = 2


def main() -> None:
    route, count, folder = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])

    def blocks(numbers: Iterable[int]) -> Iterator[tuple[int, bytes]]:
        noise = random.randbytes(BLOCK + count)
        return ((n % TASKS, noise[n : n + BLOCK]) for n in numbers)

    def write(task: int, numbers: Iterable[int]) -> list[int]:
        files = [(folder / f"{task}-{reader}").open("wb") for reader in range(TASKS)]
        for reader, block in blocks(numbers):
            files[reader].write(block)
        for file in files:
            file.close()
        return []

    def read(reader: int) -> int:
        size = 0
        for task in range(TASKS):
            with (folder / f"{task}-{reader}").open("rb") as file:
                while block := file.read(BLOCK):
                    size += len(block)
        return size

    with SparkContext() as spark:
        for size in (2 * TASKS, 2 * TASKS, count):  # The first two rounds start the workers.
            started = time.monotonic()
            numbers = spark.parallelize(range(size), TASKS)
            if route == "files":
                numbers.mapPartitionsWithIndex(write).collect()
                moved = spark.parallelize(range(TASKS), TASKS).map(read).sum()
            else:
                shuffled = numbers.mapPartitions(blocks).partitionBy(TASKS, int)
                moved = shuffled.map(lambda pair: len(pair[1])).sum()
            if moved != size * BLOCK:
                sys.exit(f"{moved} bytes arrived, of {size * BLOCK}")
        print(time.monotonic() - started)


if __name__ == "__main__":
    main()
