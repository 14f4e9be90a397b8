from snakemake.utils import min_version

from sparsemark.pipeline.plan import plan_or_exit

min_version("9.27")

# Reads config.yaml, lays --configfile and --config over it, and checks the whole.
plan = plan_or_exit(config, workflow)


onstart:
    plan.begin()


wildcard_constraints:
    experiment="[^/]+",
    job="[^/]+",
    source="[^/]+",
