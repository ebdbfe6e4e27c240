"""libtarn from Python, through ctypes. Rows come from and go to whatever speaks Arrow's stream protocol.

Run it to try it with pyarrow. TARN_LIBRARY is the path of a library that is not installed.
"""

import ctypes
import os
from collections.abc import Callable
from ctypes import byref, c_char, c_char_p, c_int, c_void_p, py_object, pythonapi
from typing import Any

library = ctypes.CDLL(os.environ.get("TARN_LIBRARY", "libtarn.so.0"))
new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", pythonapi))
open_capsule = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))
CAPSULE = b"arrow_array_stream"


class TarnError(Exception):
    pass


class Failure(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", c_char * 1024))


class Stream(ctypes.Structure):
    _fields_ = (("getters", c_void_p * 3), ("release", ctypes.CFUNCTYPE(None, c_void_p)), ("data", c_void_p))

    def __del__(self) -> None:
        if self.release:  # Nobody has taken it over.
            self.release(byref(self))


def call(name: str, *arguments: object) -> None:
    failure = Failure()
    given = (each.encode() if isinstance(each, str) else each for each in arguments)
    if getattr(library, f"tarn_lake_{name}")(*given, byref(failure)) != 0:
        raise TarnError(failure.message.decode(errors="replace"))


def listed(settings: dict[str, object]) -> ctypes.Array[c_char_p]:
    """order_by="rev" is the flag --order-by rev."""
    words = [
        word.encode() for name, value in settings.items() for word in (name.replace("_", "-"), str(value))
    ]
    return (c_char_p * (len(words) + 1))(*words)


class Rows:
    """For pyarrow.table, polars.DataFrame or a query of DuckDB's. Each reads the table afresh."""

    def __init__(self, start: Callable[[object], None]) -> None:
        self._start = start
        self._streams: list[Stream] = []

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        self._streams.append(stream := Stream())
        self._start(byref(stream))
        return new_capsule(byref(stream), CAPSULE, None)


class Lake:
    def __init__(self, **settings: object) -> None:
        self._lake = c_void_p()
        call("open", listed(settings), byref(self._lake))

    def __del__(self) -> None:
        library.tarn_lake_free(self._lake)

    def execute(self, statements: str) -> None:
        call("execute", self._lake, statements)

    def query(self, statement: str) -> Rows:
        return Rows(lambda out: call("query", self._lake, statement, out))

    def scan(self, table: str, **settings: object) -> Rows:
        return Rows(lambda out: call("scan", self._lake, table, listed(settings), out))

    def plan(self, table: str, **settings: object) -> Rows:
        return Rows(lambda out: call("plan", self._lake, table, listed(settings), out))

    def append(self, table: str, rows: Any, **settings: object) -> None:
        capsule = rows.__arrow_c_stream__()
        call("append", self._lake, table, c_void_p(open_capsule(capsule, CAPSULE)), listed(settings), None)

    def upsert(self, table: str, key: str, rows: Any, **settings: object) -> None:
        capsule = rows.__arrow_c_stream__()
        call(
            "upsert", self._lake, table, key, c_void_p(open_capsule(capsule, CAPSULE)), listed(settings), None
        )

    def maintain(self, table: str, **settings: object) -> None:
        call("maintain", self._lake, table, listed(settings))

    def ingest(self, source: str, **settings: object) -> None:
        call("ingest", self._lake, listed({"from": source, **settings}), None, None)


if __name__ == "__main__":
    import pyarrow as pa

    lake = Lake(warehouse="warehouse")
    lake.upsert("shop.stock", "sku", pa.table({"sku": ["bolt", "nut"], "units": [10, 20]}))
    lake.upsert("shop.stock", "sku", pa.table({"sku": ["nut"], "units": [25]}))
    print(pa.table(lake.scan("shop.stock", where="units > 15")).to_pylist())
