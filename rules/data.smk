# These rules' outputs are receipts. The data folder itself is kept under locks and out of
# Snakemake's hands, which deletes a job's outputs before it runs: so runs can share the folder.


rule download:
    """Download one source's file."""
    output:
        plan.path("work/data/{source}.fetched"),
    log:
        plan.path("logs/download/{source}.log"),
    params:
        data=plan.data,
        source=lambda wildcards: plan.sources[wildcards.source],
    conda:
        "../envs/sparsemark.yaml"
    script:
        "../scripts/fetch.py"


rule convert:
    """Read or generate one matrix, and store it as binary CSR."""
    input:
        plan.fetched,
    output:
        plan.path("work/data/{source}.json"),
    log:
        plan.path("logs/convert/{source}.log"),
    params:
        data=plan.data,
        source=lambda wildcards: plan.sources[wildcards.source],
    conda:
        "../envs/sparsemark.yaml"
    script:
        "../scripts/convert.py"
