"""Python functions as the parts of jobs."""

import enum
import inspect
import json
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from . import errors
from ._values import Path, as_list
from ._words import TYPE_NAMES

Function = Callable[..., Any]
# A function, or what the command takes: a stock part's name, or a .c or .so file.
Code = Function | Path
# str, int, float, bool, bytes, list or dict, perhaps with `| None`; or an Avro schema.
Type = type | types.UnionType | str | Mapping[str, Any] | list[Any]

KINDS = {"producer": 2, "mapper": 5, "combiner": 6, "reducer": 7}
# By rowmill_type.
GUESSES = ("null", "boolean", "long", "long", "double", "double", "string", "bytes", "json")
ANY_TYPE = 0xFFFF


class Style(enum.IntEnum):
    VALUES = 0
    ROW = 1
    BATCH = 2


class Retype(Exception):
    """A guessed type did not hold, so the job has to start again.

    Its arguments are the part's role, the half, and the type that was found."""


def schema_of(kind: object) -> str | None:
    """None if an annotation says nothing that Rowmill can use."""
    if isinstance(kind, str):
        return kind
    if isinstance(kind, Mapping | list):
        return json.dumps(kind)
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        others = [other for other in typing.get_args(kind) if other is not types.NoneType]
        name = schema_of(others[0]) if len(others) == 1 else "json"
        return name if name in (None, "json") else json.dumps(["null", name])
    kind = typing.get_origin(kind) or kind
    if kind in (list, dict, tuple):
        return "json"
    return TYPE_NAMES.get(kind) if isinstance(kind, type) else None


def _without_null(schema: str | None) -> str | None:
    """Where None is no output, `int | None` is just a long."""
    for name in TYPE_NAMES.values():
        if schema == json.dumps(["null", name]):
            return name
    return schema


def _returned(function: Function) -> object:
    try:
        return typing.get_type_hints(function).get("return")
    except (NameError, TypeError):
        return None


def _pair_types(function: Function) -> tuple[object, object]:
    items = typing.get_args(_returned(function))
    halves = typing.get_args(items[0]) if items else ()
    return (halves[0], halves[1]) if len(halves) == 2 else (None, None)


@dataclass
class Half:
    """The type of keys or of values. Unless it is declared, it widens as values turn up."""

    declared: str | None
    guess: str | None
    has_fitted: bool = False
    has_null: bool = False

    def schema(self) -> str | None:
        if self.declared or not self.has_null or self.guess == "json":
            return self.declared or self.guess
        return json.dumps(["null", self.guess])

    def takes(self) -> int:
        if self.declared or self.guess in (None, "json"):
            return ANY_TYPE
        fitting = {self.guess, "long"} if self.guess == "double" else {self.guess}
        return self.has_null | sum(1 << t for t, name in enumerate(GUESSES) if name in fitting)

    def widen(self, found: str) -> None:
        if found == "null":
            self.has_null = True
        else:
            fits = not self.has_fitted or (self.guess, found) == ("long", "double")
            self.guess, self.has_fitted = found if fits else "json", True


def _pyarrow() -> Any:  # noqa: ANN401
    try:
        import pyarrow
    except ImportError as error:
        raise errors.UnsupportedError("batch=True needs pyarrow: pip install pyarrow") from error
    return pyarrow


class Part:
    def __init__(
        self,
        role: str,
        function: Function,
        *,
        columns: str | Iterable[str] | None = None,
        batch: bool = False,
        output: str | None = None,
        key_type: Type | None = None,
        value_type: Type | None = None,
        version: str | int | None = None,
    ) -> None:
        self.role, self.function, self.output = role, function, output
        self.name = getattr(function, "__qualname__", type(function).__qualname__) + "()"
        self.version = None if version is None else f"{self.name} {version}"
        self.inputs = as_list(columns)
        self.pyarrow: Any = _pyarrow() if batch else None
        reduces = role in ("combiner", "reducer")
        has_pairs = inspect.isgeneratorfunction(function) if reduces else role != "producer"
        if reduces:
            self.style = Style.ROW if has_pairs else Style.VALUES
        else:
            self.style = Style.BATCH if batch else Style.ROW if columns == "*" else Style.VALUES
        if columns is None and not reduces and not batch:
            self.inputs = self._parameters()
        hints = _pair_types(function) if has_pairs else (None, _returned(function))
        key, value = schema_of(key_type or hints[0]), schema_of(value_type or hints[1])
        if (key_type and not key) or (value_type and not value):
            raise TypeError("a type is str, int, float, bool, bytes, list, dict or an Avro schema")
        self.halves = (
            Half(key, "string" if has_pairs else None),
            Half(value if has_pairs else _without_null(value), None if output else "long"),
        )
        if role == "combiner":
            self.halves = (Half(None, None), Half(None, None))

    def _parameters(self) -> list[str]:
        try:
            parameters = inspect.signature(self.function).parameters.values()
        except ValueError:
            parameters = {}.values()
        names = [
            p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD
        ]
        if not names:
            raise errors.InvalidError(f"{self.name} names no columns as parameters; give columns=")
        return names

    def _retype(self, half: int, found: int) -> None:
        raise Retype(self.role, half, GUESSES[found])

    def _check_types(self, pairs: Any) -> None:  # noqa: ANN401
        kinds = self.pyarrow.types
        tests = (
            (1, kinds.is_boolean),
            (3, lambda kind: kinds.is_integer(kind) or kinds.is_duration(kind)),
            (5, lambda kind: kinds.is_floating(kind) or kinds.is_decimal(kind)),
            (7, lambda kind: "binary" in str(kind).partition("<")[0]),
            (8, kinds.is_nested),
            (6, lambda kind: True),
        )
        for half, column in enumerate(pairs.columns[:2]):
            kind = column.type.value_type if kinds.is_dictionary(column.type) else column.type
            found = [0] if column.null_count else []
            if column.null_count < len(column):
                found.append(next(number for number, test in tests if test(kind)))
            for number in found:
                if not self.halves[half].takes() >> number & 1:
                    self._retype(half, number)

    def _call_with_batch(self, array: int, schema: int) -> object:
        pa = self.pyarrow
        batch = pa.RecordBatch._import_from_c(array, schema)
        if len(self.inputs) == batch.num_columns and "*" not in self.inputs:
            batch = batch.rename_columns(self.inputs)
        result = self.function(batch)
        if result is None:
            return None
        if self.role == "producer":
            if hasattr(result, "__arrow_c_stream__") or isinstance(result, pa.ChunkedArray):
                return pa.chunked_array(result).combine_chunks().__arrow_c_array__()
            return pa.array(result).__arrow_c_array__()
        if isinstance(result, tuple):
            result = dict(zip(("key", "value"), result, strict=True))
        pairs = pa.table(result)
        self._check_types(pairs)
        return pairs.to_struct_array().combine_chunks().__arrow_c_array__()

    def _call_with_array(self, key: object, values: Iterable[object]) -> object:
        result = self.function(key, self.pyarrow.array(list(values)))
        return result.as_py() if isinstance(result, self.pyarrow.Scalar) else result

    def description(self) -> tuple[object, ...]:
        """For one attempt at the job."""
        function: Function = self.function
        if self.pyarrow:
            function = self._call_with_batch if self.style == Style.BATCH else self._call_with_array
        inputs = tuple(name.encode() for name in self.inputs)
        key, value = self.halves
        head = (KINDS[self.role], self.name, self.style, function, inputs, self.output)
        tail = (self.version, self._retype, key.takes(), value.takes())
        return (*head, key.schema(), value.schema(), *tail)
