"""Compacts an Iceberg table with Spark's defaults. Usage: spark_rewrite.py CLASS_PATH WAREHOUSE TABLE"""

import sys

from spark_session import iceberg, start_spark, stop_spark


def main(class_path: str, warehouse: str, table: str) -> None:
    spark = start_spark(class_path, warehouse, iceberg(warehouse))
    spark.sql(f"CALL lake.system.rewrite_data_files('{table}')").collect()
    stop_spark(spark)


if __name__ == "__main__":
    main(*sys.argv[1:])
