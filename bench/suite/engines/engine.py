"""What the cases ask of Rowmill and of each analytical peer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import polars as pl

from ..datasets import Dataset
from ..rig import Rig, Sample, fresh_folder
from .grouping import Condition, Grouping

REGEX = ".*@(.*)"
# Rowmill matches whole values. Peers search unless the pattern is anchored, which is slower.
ANCHORED_REGEX = f"^{REGEX}$"


class Engine(ABC):
    """A `store` is a folder that holds one table. Methods that return a Sample are the timed
    work; those with an `output` write CSV there, with a header."""

    name: ClassVar[str]
    # For each format that it cannot import, the reason.
    unreadable: ClassVar[dict[str, str]] = {}

    def __init__(self, rig: Rig) -> None:
        self.rig = rig

    @abstractmethod
    def load(self, dataset: Dataset, store: Path) -> Sample:
        """Into an empty folder: sorted by key, and synced."""

    @abstractmethod
    def derive(self, store: Path) -> Sample:
        """Stores and syncs `domain`, the group of REGEX in `email`."""

    @abstractmethod
    def group(self, dataset: Dataset, store: Path | None, by: Grouping, output: Path) -> Sample:
        """Without a store, straight from the dataset's file."""

    @abstractmethod
    def scan(
        self, dataset: Dataset, store: Path, where: Sequence[Condition], output: Path
    ) -> Sample:
        """The dataset's cells, of the rows that meet the conditions."""

    @abstractmethod
    def get(self, dataset: Dataset, store: Path, key: str, output: Path) -> Sample: ...

    @abstractmethod
    def loaded(self, dataset: Dataset, store: Path) -> pl.LazyFrame:
        """Every record that `load` stored."""

    @abstractmethod
    def derived(self, store: Path) -> pl.LazyFrame:
        """`id` and `domain` of every row."""

    def settle(self, store: Path) -> None:  # noqa: B027
        """Brings a loaded table into its best state for reading, untimed."""

    def store_for(self, dataset: Dataset) -> Path:
        return self.rig.work / f"{self.name}-{dataset.name}-{dataset.format.replace('.', '-')}"

    def table_of(self, dataset: Dataset) -> Path:
        """The store that the dataset's import case left, or else a new one."""
        store = self.store_for(dataset)
        if not store.exists():
            self.load(dataset, fresh_folder(store))
        self.settle(store)
        return store

    def scratch(self, suffix: str) -> Path:
        return self.rig.work / f"{self.name}.{suffix}"
