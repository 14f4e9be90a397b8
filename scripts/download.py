from sparsemark.pipeline import steps

steps.run(steps.download, globals()["snakemake"])
