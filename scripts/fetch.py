from sparsemark.pipeline import steps

steps.run(steps.fetch, globals()["snakemake"])
