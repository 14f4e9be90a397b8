# Combined with any --profile, and wins key by key: keep it short.
scheduler: greedy  # The default solver is slow on large DAGs.
keep-going: true
# Not `code`: a newer date on a script would time everything again. Jobs have digests of their own.
rerun-triggers: [mtime, params, input, software-env]
