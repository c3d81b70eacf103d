"""Takes Python parts to Spark's executors, and brings back what they raise.

Most jobs have no use for this, so it imports what it needs only then.
"""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

from . import _native, errors
from ._parts import Part

Place = tuple[str, str, object] | None
PARTS = "parts.pickle"
# A pickled function holds bytecode, which is of one version.
MAIN = """import sys
if sys.version_info[:2] != {version}:
    sys.exit(
        "the job's functions need Python %d.%d, and Spark's workers run %d.%d; "
        "PYSPARK_PYTHON names theirs" % ({version} + sys.version_info[:2])
    )
from rowmill._shipping import execute
execute()
"""


def _cloudpickle() -> Any:  # noqa: ANN401
    try:
        import cloudpickle
    except ImportError as error:
        raise errors.UnsupportedError(
            "Python functions on Spark need cloudpickle: pip install cloudpickle"
        ) from error
    return cloudpickle


def _own_modules() -> list[ModuleType]:
    """Those of the user's program, as against Python's and installed ones."""
    return [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and module.__name__ == name
        and name.partition(".")[0] not in {*sys.stdlib_module_names, "__main__", __package__}
        and (path := vars(module).get("__file__") or "").endswith(".py")
        and not {"site-packages", "dist-packages", "cloudpickle"} & set(path.split(os.sep))
    ]


def _pickled(parts: Sequence[Part]) -> bytes:
    """The user's modules go by value, so executors see their variables as they are now."""
    pickler = _cloudpickle()
    with contextlib.ExitStack() as undo:
        for module in _own_modules():
            if module.__name__ not in pickler.list_registry_pickle_by_value():
                pickler.register_pickle_by_value(module)
                undo.callback(pickler.unregister_pickle_by_value, module)
        try:
            return bytes(pickler.dumps(parts))
        except Exception as error:
            names = " or ".join(part.name for part in parts)
            raise errors.InvalidError(f"{names} cannot be sent to executors: {error}") from error


@contextlib.contextmanager
def executor(parts: Sequence[Part]) -> Iterator[bytes | None]:
    """Gives a folder that runs the parts, with the packages that Rowmill needs for that."""
    if not parts:
        yield None
        return
    import tempfile
    from pathlib import Path

    with tempfile.TemporaryDirectory(prefix="rowmill-") as name:
        folder = Path(name)
        (folder / PARTS).write_bytes(_pickled(parts))
        (folder / "__main__.py").write_text(MAIN.format(version=sys.version_info[:2]))
        (folder / "rowmill").mkdir()
        for file in [*Path(__file__).parent.glob("*.py"), Path(_native.__file__)]:
            (folder / "rowmill" / file.name).symlink_to(file.absolute())
        for package in {_cloudpickle(), *(part.pyarrow for part in parts if part.pyarrow)}:
            (folder / package.__name__).symlink_to(Path(package.__file__).absolute().parent)
        yield os.fsencode(folder)


def _confess(exception: BaseException, place: Place) -> bytes:
    import pickle
    import traceback

    trace = "".join(traceback.format_exception(exception))
    try:
        pickle.loads(sent := _cloudpickle().dumps(exception))
    except Exception:
        sent = pickle.dumps(RuntimeError(f"{type(exception).__name__}: {exception}"))
    return pickle.dumps((sent, place, trace))


def raised(confession: bytes) -> tuple[BaseException, Place]:
    import pickle

    sent, place, trace = pickle.loads(confession)
    exception = pickle.loads(sent)
    exception.__cause__ = errors.Error(f"on an executor:\n{trace}")
    return exception, place


def execute() -> None:
    """The executor. Standard output is for its report, and so not for what an import prints."""
    import pickle

    report = os.dup(1)
    os.dup2(2, 1)
    with open(os.path.join(sys.argv[0], PARTS), "rb") as file:
        parts: Sequence[Part] = pickle.load(file)
    os.dup2(report, 1)
    os.close(report)
    arguments = tuple(map(os.fsencode, sys.argv[1:]))
    _native.job_execute(arguments, tuple(part.description() for part in parts), _confess)
