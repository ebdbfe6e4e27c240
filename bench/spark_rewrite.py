"""Compacts an Iceberg table with Spark's defaults. Usage: spark_rewrite.py CLASS_PATH WAREHOUSE TABLE"""

import sys

from spark_stream import start_spark, stop_spark


def main(class_path: str, warehouse: str, table: str) -> None:
    iceberg = {
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": warehouse,
    }
    spark = start_spark(class_path, warehouse, iceberg)
    spark.sql(f"CALL lake.system.rewrite_data_files('{table}')").collect()
    stop_spark(spark)


if __name__ == "__main__":
    main(*sys.argv[1:])
