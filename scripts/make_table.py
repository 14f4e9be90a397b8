from sparsemark.pipeline import steps

steps.run(steps.tabulate, globals()["snakemake"])
