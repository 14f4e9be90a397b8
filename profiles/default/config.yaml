# Combined with any --profile, and wins key by key: keep it short.
scheduler: greedy  # The default solver is slow on large DAGs.
keep-going: true
