"""Tables, statistics and figures. It reads Parquet and nothing else, and knows no workload."""
