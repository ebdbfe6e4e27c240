"""Compacts an Iceberg table with Spark's defaults. Usage: spark_rewrite.py JARS WAREHOUSE TABLE"""

import sys

from pyspark.sql import SparkSession

jars, warehouse, table = sys.argv[1:]
settings = {
    "spark.master": "local[*]",
    "spark.ui.enabled": "false",
    "spark.log.level": "ERROR",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "2g",
    "spark.driver.extraClassPath": f"{jars}/*",
    "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.lake.type": "hadoop",
    "spark.sql.catalog.lake.warehouse": warehouse,
}
spark = SparkSession.builder.config(map=settings).getOrCreate()
spark.sql(f"CALL lake.system.rewrite_data_files('{table}')").collect()
