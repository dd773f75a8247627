"""Text in, scores out: no Kafka, no SQLite, no files."""
