"""Starts and stops Spark for the scripts that tests/rig/pyspark runs."""

import os

from pyspark import SparkContext
from pyspark.sql import SparkSession

HUDI = {
    "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.kryo.registrator": "org.apache.spark.HoodieSparkKryoRegistrar",
}


def iceberg(warehouse: str) -> dict[str, str]:
    return {
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.sql.defaultCatalog": "lake",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.cache-enabled": "false",  # Or a MERGE would not see the one before it.
        "spark.sql.catalog.lake.warehouse": warehouse,
    }


def start_spark(class_path: str, warehouse: str, of_format: dict[str, str]) -> SparkSession:
    cores = str(len(os.sched_getaffinity(0)))
    settings = {
        "spark.master": f"local[{cores}]",
        "spark.ui.enabled": "false",
        "spark.log.level": "ERROR",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "6g",
        "spark.driver.extraClassPath": class_path,
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
        "spark.default.parallelism": cores,
        "spark.sql.shuffle.partitions": cores,
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": warehouse,
    }
    return SparkSession.builder.config(map=settings | of_format).getOrCreate()


def stop_spark(spark: SparkSession) -> None:
    """The JVM's time and memory count as this process's only once it has been waited for."""
    jvm = SparkContext._gateway.proc
    spark.stop()
    jvm.stdin.close()
    jvm.wait()
