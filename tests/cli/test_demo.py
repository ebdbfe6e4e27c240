"""The Makefile's demo, run in an empty folder with the binary under test."""

import re
import subprocess
import sys

from support.paths import BUILD, ROOT

TABLE = """\
id | customer | status | amount | placed_at                  | coupon
---+----------+--------+--------+----------------------------+---------
 2 | 李雷     | new    |  18.00 | 2024-05-06T09:10:00.000000 | NULL
 1 | Ada      | paid   |  42.50 | 2024-05-06T09:00:00.000000 | NULL
 4 | Priya    | paid   | 108.00 | 2024-05-06T09:20:00.000000 | SPRING10
 5 | Mateo    | new    |  64.99 | 2024-05-06T10:10:00.000000 | NULL
(4 rows)
"""


def test_the_demo_prints_the_same_table_twice(tmp_path):
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for _ in range(2):
        command = ["make", "--silent", "--no-print-directory", "-f", ROOT / "Makefile", "-o", "build", "demo"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)
        assert (done.returncode, done.stdout) == (0, TABLE), done.stderr
    assert (tmp_path / "warehouse" / "shop" / "orders" / "metadata").is_dir()


def test_duckdb_answers_the_readmes_query(tarn):
    tarn.run("ingest", "--from", ROOT / "examples" / "orders.canal.jsonl", "--decode", "canal")
    script = ROOT / "examples" / "query.py"
    printed = subprocess.check_output([sys.executable, script], cwd=tarn.folder, encoding="utf-8")
    assert re.findall(r"(new|paid)\W+(\d+)\W+([\d.]+)", printed) == [
        ("new", "2", "82.99"),
        ("paid", "2", "150.50"),
    ]
    query = re.search(r"SELECT.*ORDER BY status", (ROOT / "README.md").read_text(), re.DOTALL)[0]
    assert " ".join(query.split()) in " ".join(script.read_text().split())
