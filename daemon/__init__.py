"""Everything with side effects: Kafka, SQLite, files, clocks, metrics and the command line."""
