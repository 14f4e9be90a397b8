from snakemake.utils import min_version

from sparsemark.pipeline.plan import plan_or_exit
from sparsemark.pipeline.requests import Requests

min_version("9.27")

# Reads config.yaml, lays --configfile and --config over it, and checks the whole.
plan = plan_or_exit(config, workflow)
asked = Requests(plan, workflow)


onstart:
    plan.begin()


wildcard_constraints:
    experiment="[^/]+",
    job="[^/]+",
    source="[^/]+",
