"""Stream a workload topic into a Hudi table with Spark. Start it with tests/rig/pyspark.

It is kinder to Spark than the Spark jobs are: schemas are declared rather than inferred for each batch, logs
are bulk inserts, and there is no metadata table. It applies deletes, so that the totals can be checked.

Usage: spark_stream.py CLASS_PATH log|canal cow|mor BROKER TOPIC COMMIT_MESSAGES WAREHOUSE
"""

import os
import sys

from pyspark import SparkContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f

LOG = (
    "mmid string, date string, timestamp long, country_code string, traffic_source long, unit_id string,"
    "app_id string, publisher_id string, ad_type long, ad_type_name string"
)
ORDER = {
    "id": "long", "rev": "long", "user_id": "long", "sku": "string", "qty": "int", "amount": "decimal(12,2)",
    "weight": "double", "status": "string", "city": "string", "note": "string",
    "create_time": "timestamp", "modify_time": "timestamp",
}  # fmt: skip


def parsed(batch: DataFrame, schema: str) -> DataFrame:
    return batch.select("offset", f.from_json(f.col("value").cast("string"), schema).alias("m"))


def log_rows(batch: DataFrame) -> DataFrame:
    return parsed(batch, LOG).select("m.*").withColumn("part", f.substring("date", 1, 10))


def canal_rows(batch: DataFrame) -> DataFrame:
    row = ",".join(f"{name}:string" for name in ORDER)
    changes = parsed(batch, f"data array<struct<{row}>>, type string")
    changes = changes.selectExpr("offset", "explode(m.data) r", "m.type = 'DELETE' _hoodie_is_deleted")
    columns = (f"cast(r.{name} as {kind}) {name}" for name, kind in ORDER.items())
    rows = changes.selectExpr(*columns, "offset", "_hoodie_is_deleted")
    return rows.withColumn("part", f.date_format("create_time", "yyyyMM"))


# The rows of a batch, the table's folder, the operation, the key and the precombine field.
KINDS = {
    "log": (log_rows, "logs/events", "bulk_insert", "mmid", "timestamp"),
    "canal": (canal_rows, "shop/orders", "upsert", "id", "offset"),
}


HUDI = {
    "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.kryo.registrator": "org.apache.spark.HoodieSparkKryoRegistrar",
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


def main(class_path: str, kind: str, mode: str, broker: str, topic: str, size: str, warehouse: str) -> None:
    rows_of, folder, operation, key, order = KINDS[kind]
    options = {
        "hoodie.table.name": folder.partition("/")[2],
        "hoodie.datasource.write.table.type": {"cow": "COPY_ON_WRITE", "mor": "MERGE_ON_READ"}[mode],
        "hoodie.datasource.write.operation": operation,
        "hoodie.datasource.write.recordkey.field": key,
        "hoodie.datasource.write.precombine.field": order,
        "hoodie.datasource.write.partitionpath.field": "part",
        "hoodie.parquet.compression.codec": "zstd",
        "hoodie.metadata.enable": "false",
        "hoodie.embed.timeline.server": "false",
    }
    source = {
        "kafka.bootstrap.servers": broker,
        "subscribe": topic,
        "startingOffsets": "earliest",
        "maxOffsetsPerTrigger": size,
    }

    def write(batch: DataFrame, _: int) -> None:
        rows_of(batch).write.format("hudi").options(**options).mode("append").save(f"{warehouse}/{folder}")

    spark = start_spark(class_path, warehouse, HUDI)
    stream = spark.readStream.format("kafka").options(**source).load().writeStream
    stream = stream.option("checkpointLocation", f"{warehouse}/checkpoint").trigger(availableNow=True)
    stream.foreachBatch(write).start().awaitTermination()
    stop_spark(spark)


if __name__ == "__main__":
    main(*sys.argv[1:])
