"""Query the demo's table with DuckDB. `make demo-duckdb` runs this."""

import duckdb
import duckdb_extensions

# DuckDB downloads its extensions by itself. These come from Python packages, so no other server is needed.
for extension in ("avro", "iceberg"):
    duckdb_extensions.import_extension(extension)

duckdb.sql("""
    SELECT status, count(*) AS orders, sum(amount) AS total
    FROM iceberg_scan('warehouse/shop/orders') GROUP BY status ORDER BY status
""").show()
