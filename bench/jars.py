"""The peers' Java libraries, which are fetched before any run is measured."""

import subprocess
from functools import cache

from support.paths import ROOT

RIG = ROOT / "tests" / "rig"
HADOOP = [f"org.apache.hadoop:hadoop-client-{part}:3.4.1" for part in ("api", "runtime")]
LOGGER = "org.slf4j:slf4j-simple:1.7.36"
FLINK = "clients table-api-java-bridge table-planner-loader table-runtime json connector-base connector-files"
ARTIFACTS = {
    "spark-iceberg": ["org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.12.0!"],
    "spark-hudi": ["org.apache.hudi:hudi-spark3.5-bundle_2.12:1.2.0!"],
    "spark-kafka": [
        "org.apache.spark:spark-sql-kafka-0-10_2.12:3.5.10!",
        "org.apache.spark:spark-token-provider-kafka-0-10_2.12:3.5.10!",
        "org.apache.kafka:kafka-clients:3.9.1!",
        "org.apache.commons:commons-pool2:2.12.0!",
    ],
    "flink": [
        *(f"org.apache.flink:flink-{part}:2.1.1" for part in FLINK.split()),
        "org.apache.flink:flink-connector-kafka:5.0.0-2.1",
        "org.apache.iceberg:iceberg-flink-runtime-2.1:1.12.0!",
        LOGGER,
        *HADOOP,
    ],
    "kafka": [
        *(f"org.apache.kafka:{part}:4.1.2" for part in ("kafka_2.13", "connect-runtime", "connect-json")),
        LOGGER,
    ],
    "iceberg-connect": [
        *(
            f"org.apache.iceberg:iceberg-{part}:1.12.0"
            for part in "kafka-connect parquet orc data core".split()
        ),
        *HADOOP,
    ],
}


@cache
def class_path(*names: str) -> str:
    folders = [subprocess.check_output([RIG / "jars", name, *ARTIFACTS[name]], text=True) for name in names]
    return ":".join(f"{folder.strip()}/*" for folder in folders)


@cache
def pyspark() -> str:
    """The program that runs a script with Spark."""
    subprocess.run([RIG / "pyspark", "-c", ""], check=True)
    return str(RIG / "pyspark")
