from sparsemark.pipeline import steps

steps.run(steps.convert, globals()["snakemake"])
