from sparsemark.pipeline import steps

steps.run(steps.redraw, globals()["snakemake"])
