"""Turn JSON Lines into zstd Parquet with DuckDB on one thread, and print the CPU and wall seconds it took.

Usage: duckdb_copy.py IN.jsonl OUT.parquet
"""

import sys
import time

import duckdb


def main(source: str, target: str) -> None:
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.execute("set enable_progress_bar = false")
        cpu_s, wall_s = time.process_time(), time.perf_counter()
        connection.read_json(source, format="newline_delimited").to_parquet(target, compression="zstd")
        print(time.process_time() - cpu_s, time.perf_counter() - wall_s)


if __name__ == "__main__":
    main(*sys.argv[1:])
