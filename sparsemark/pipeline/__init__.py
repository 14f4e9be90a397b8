"""From the config to jobs, and the body of each Snakemake rule."""
