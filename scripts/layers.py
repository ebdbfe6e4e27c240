"""Check that each folder of src/ includes only its own headers, the public ones and those of lower layers.

Usage: layers.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. Folders on one line do not include each other.
LAYERS = [
    {"base"},
    {"model", "json", "thrift", "http", "xml"},
    {"aws"},
    {"metastore"},
    {"avro", "storage"},
    {"parquet", "catalog", "source", "event"},
    {"table"},
    {"iceberg", "hudi", "mirror", "sync"},
    {"maintain"},
    {"ingest", "sql", "generate"},
    {"audit", "monitor"},
    {"api"},
]
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]*)"|<([^>]*)>)')


def allowed_folders() -> dict[str, set[str]]:
    """What each folder may include. "tarn" is include/tarn, and the program may use nothing else."""
    allowed = {"tarn": {"tarn"}, "cli": {"cli", "tarn"}}
    below = {"tarn"}
    for layer in LAYERS:
        allowed |= {folder: below | {folder} for folder in layer}
        below = below | layer
    return allowed


def faults(root: Path) -> Iterator[str]:
    allowed = allowed_folders()
    for path in sorted([*root.glob("src/*/**/*.[ch]"), *root.glob("include/*/*.h")]):
        name = path.relative_to(root)
        folder = name.parts[1]
        if folder not in allowed:
            yield f"{name}: {folder} has no place among the layers"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if not (include := INCLUDE.match(line)):
                continue
            header = include[1] or include[2]
            target = header.partition("/")[0]
            is_ours = bool(include[1]) or target in allowed
            if is_ours and (target not in allowed[folder] or ".." in header):
                yield f"{name}:{number}: {folder} must not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if len(sys.argv) > 1 else "."))) or None)
