"""What was published, as Parquet parts that Feast joins by time."""
