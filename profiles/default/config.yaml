# Combined with any --profile, and wins key by key: keep it short.
scheduler: greedy # The default solver is slow on large DAGs.
keep-going: true
# Not `code` or `input`, which would time jobs again: their files' names hold digests of both.
rerun-triggers: [mtime, params, software-env]
# So that the same command goes on after a kill. The workflow takes a lock of its own.
rerun-incomplete: true
nolock: true
