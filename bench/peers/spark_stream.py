"""Stream a workload topic into a table with Spark. Start it with tests/rig/pyspark, and bench/ in PYTHONPATH.

It is kinder to Spark than the Spark jobs are: schemas are declared rather than inferred for each batch, logs
are bulk inserts, and Hudi keeps no metadata table. It applies deletes, so that the totals can be checked.

Usage: spark_stream.py CLASS_PATH log|canal|debezium-bare iceberg|cow|mor BROKER TOPIC COMMIT_SIZE WAREHOUSE
"""

import sys
from collections.abc import Callable

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f

from spark_session import HUDI, iceberg, start_spark, stop_spark

LOG = (
    "mmid string, date string, timestamp long, country_code string, traffic_source long, unit_id string,"
    "app_id string, publisher_id string, ad_type long, ad_type_name string"
)
ORDER = {
    "id": "long", "rev": "long", "user_id": "long", "sku": "string", "qty": "int", "amount": "decimal(12,2)",
    "weight": "double", "status": "string", "city": "string", "note": "string",
    "create_time": "timestamp", "modify_time": "timestamp",
}  # fmt: skip
IMAGE = f"struct<{','.join(f'{name}:string' for name in ORDER)}>"
# A message's schema, its row, and whether that is deleted.
ENVELOPES = {
    "canal": (f"data array<{IMAGE}>, type string", "explode(m.data)", "m.type = 'DELETE'"),
    "debezium-bare": (
        f"before {IMAGE}, after {IMAGE}, op string",
        "coalesce(m.after, m.before)",
        "m.op = 'd'",
    ),
}
MERGE = """
    merge into shop.orders t using changes c on t.id = c.id
    when matched and c._hoodie_is_deleted then delete
    when matched then update set *
    when not matched and not c._hoodie_is_deleted then insert *
"""

Writer = Callable[[DataFrame], None]


def rows_of(batch: DataFrame, kind: str) -> DataFrame:
    def parsed(schema: str) -> DataFrame:
        return batch.select("offset", f.from_json(f.col("value").cast("string"), schema).alias("m"))

    if kind == "log":
        return parsed(LOG).select("m.*")
    schema, row, is_deleted = ENVELOPES[kind]
    changes = parsed(schema).selectExpr("offset", f"{row} r", f"{is_deleted} _hoodie_is_deleted")
    columns = (f"cast(r.{name} as {type_}) {name}" for name, type_ in ORDER.items())
    return changes.selectExpr(*columns, "offset", "_hoodie_is_deleted")


def merge(rows: DataFrame) -> None:
    latest = rows.groupBy("id").agg(f.max_by(f.struct("*"), "offset").alias("c")).select("c.*").persist()
    latest.createOrReplaceTempView("changes")
    latest.sparkSession.sql(MERGE)
    latest.unpersist()


def iceberg_writer(spark: SparkSession, kind: str) -> Writer:
    if kind == "log":
        spark.sql(f"create table logs.events ({LOG}) using iceberg")
        return lambda rows: rows.writeTo("logs.events").append()
    columns = ",".join(f"{name} {type_}" for name, type_ in ORDER.items())
    mode = "tblproperties ('write.merge.mode'='merge-on-read')"
    spark.sql(f"create table shop.orders ({columns}) using iceberg {mode}")
    return merge


def hudi_writer(kind: str, mode: str, warehouse: str) -> Writer:
    if kind == "log":
        folder, operation, key, order = "logs/events", "bulk_insert", "mmid", "timestamp"
        partition = f.substring("date", 1, 10)
    else:
        folder, operation, key, order = "shop/orders", "upsert", "id", "offset"
        partition = f.date_format("create_time", "yyyyMM")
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

    def write(rows: DataFrame) -> None:
        writer = rows.withColumn("part", partition).write.format("hudi").options(**options)
        writer.mode("append").save(f"{warehouse}/{folder}")

    return write


def main(class_path: str, kind: str, target: str, broker: str, topic: str, size: str, warehouse: str) -> None:
    spark = start_spark(class_path, warehouse, iceberg(warehouse) if target == "iceberg" else HUDI)
    write = iceberg_writer(spark, kind) if target == "iceberg" else hudi_writer(kind, target, warehouse)
    source = {
        "kafka.bootstrap.servers": broker,
        "subscribe": topic,
        "startingOffsets": "earliest",
        "maxOffsetsPerTrigger": int(size) + 8,  # It rounds each partition's share down.
        "kafka.max.poll.records": "10000",
    }
    stream = spark.readStream.format("kafka").options(**source).load().writeStream
    stream = stream.option("checkpointLocation", f"{warehouse}/checkpoint").trigger(availableNow=True)
    stream.foreachBatch(lambda batch, _: write(rows_of(batch, kind))).start().awaitTermination()
    stop_spark(spark)


if __name__ == "__main__":
    main(*sys.argv[1:])
