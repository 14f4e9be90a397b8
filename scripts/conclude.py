from sparsemark.pipeline import steps

steps.run(steps.conclude, globals()["snakemake"])
