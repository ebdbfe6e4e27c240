"""The jobs that tarn and its peers each do, and the target of each."""

from dataclasses import dataclass

from streams import CANAL, LOG, Kind

# Without its schema, which Flink and Spark would only have to skip. Like them, tarn is told the types.
TYPES = [
    "qty int",
    "amount decimal(12,2)",
    "weight double",
    "create_time timestamptz",
    "modify_time timestamptz",
]
DEBEZIUM = Kind(
    "debezium-bare", 4_000_000, 620, ("--decode", "debezium", *(f"--column={each}" for each in TYPES))
)


@dataclass(frozen=True)
class Job:
    name: str  # For --only.
    title: str
    kind: Kind
    target: str  # "iceberg", or the type of a Hudi table: "cow" or "mor".
    # The first is the one to beat, and sets the size of a commit if it goes by the clock.
    peers: tuple[str, ...]
    times: int  # tarn's rate is to be at least so many times that peer's,
    memory_share: float = 1 / 5  # and its peak memory at most this share of that peer's.
    is_from_file: bool = False

    @property
    def table(self) -> str:
        return "logs.events" if self.kind == LOG else "shop.orders"

    @property
    def flags(self) -> list[str]:
        """With them tarn lays the table out as the peers do."""
        if self.target == "iceberg":
            return []
        hudi = ["--format", "hudi", "--mode", self.target, "--partition-by"]
        if self.kind == LOG:  # A bulk insert packs no small files.
            return [*hudi, "day(date)", "--set=hoodie.parquet.small.file.limit=0"]
        return [*hudi, "month(create_time)"]


JOBS = [
    Job("log-iceberg", "Log events, Kafka to Iceberg", LOG, "iceberg", ("Flink", "Connect", "Spark"), 6),
    Job("log-file", "Log events, file to Iceberg", LOG, "iceberg", ("DuckDB",), 2, 2, is_from_file=True),
    Job("log-hudi", "Log events, Kafka to Hudi", LOG, "cow", ("Spark",), 12),
    Job("canal-iceberg", "Canal to Iceberg", CANAL, "iceberg", ("Flink", "Spark"), 8),
    Job("canal-mor", "Canal to Hudi MOR", CANAL, "mor", ("Spark",), 25),
    Job("canal-cow", "Canal to Hudi COW", CANAL, "cow", ("Spark",), 20),
    Job("debezium-iceberg", "Debezium to Iceberg", DEBEZIUM, "iceberg", ("Flink", "Spark"), 8),
    Job("debezium-mor", "Debezium to Hudi MOR", DEBEZIUM, "mor", ("Spark",), 25),
    Job("debezium-cow", "Debezium to Hudi COW", DEBEZIUM, "cow", ("Spark",), 20),
]
