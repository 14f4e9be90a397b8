# docs/clusters.md describes it. It needs snakemake-executor-plugin-cluster-generic: the extra
# `cluster`. The commands are SLURM's: put your scheduler's in their place.
executor: cluster-generic
jobs: 64
retries: 2 # Each with twice the memory and time.
latency-wait: 60

# It gets the job's script as its last argument, and prints the job's id. `runtime` is in minutes.
cluster-generic-submit-cmd: >-
  sbatch --parsable --job-name={rule} --output=.snakemake/log/cluster-%j.log --nodes=1
  --cpus-per-task={threads} --mem={resources.mem_mb} --time={resources.runtime}
  $(test {resources.gpu} = 0 || echo --gpus={resources.gpu})
# It gets an id, and prints running, success or failed. Without it, a job that the scheduler kills
# is waited for forever. A job that has left the queue is judged by its output.
cluster-generic-status-cmd: >-
  sh -c 'if state=$(squeue --noheader --format=%T --jobs="$0" 2>&1);
  then test -n "$state" && echo running || echo success;
  else case $state in *"Invalid job id"*) echo success;; *) echo running;; esac; fi'
cluster-generic-cancel-cmd: scancel

# The most that one job asks for: set them to what your nodes and queues allow.
resources:
  mem_mb: 240000
  runtime: 1440
