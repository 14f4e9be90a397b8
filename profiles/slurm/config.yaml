# docs/clusters.md describes it. It needs snakemake-executor-plugin-slurm: the extra `cluster`.
executor: slurm
jobs: 64
retries: 2 # Each with twice the memory and time.
latency-wait: 60

# The most that one job asks for: set them to what your nodes and partitions allow.
resources:
  mem_mb: 240000
  runtime: 1440 # Minutes.

# default-resources:
#   slurm_account: my-project
#   slurm_partition: cpu
# set-resources:
#   measure:
#     slurm_partition: gpu
#     gpu_model: h100
# set-threads:
#   measure: 16
