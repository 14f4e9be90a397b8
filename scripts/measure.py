from sparsemark.pipeline import steps

steps.run(steps.measure, globals()["snakemake"])
