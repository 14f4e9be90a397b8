from sparsemark.pipeline import steps

steps.run(steps.plot, globals()["snakemake"])
