"""tarn beside Flink, Spark, Kafka Connect and DuckDB; on awkward streams; and its latency."""
