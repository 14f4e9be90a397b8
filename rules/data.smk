# These rules' outputs are receipts. The data folder itself is kept under locks and out of
# Snakemake's hands, which deletes a job's outputs before it runs: so runs can share the folder.
# A failure is a receipt too, so that it costs only its own data set's rows.


rule fetch:
    """Download all that the suite needs, and nothing else: for a cluster's login node."""
    localrule: True
    log:
        plan.path("logs/fetch.log"),
    params:
        data=plan.data,
        sources=plan.sources,
    conda:
        "../envs/sparsemark.yaml"
    script:
        "../scripts/fetch.py"


rule download:
    """Download one source's file."""
    localrule: True  # A cluster's nodes may be offline.
    output:
        plan.path("work/downloads/{source}.json"),
    log:
        plan.path("logs/download/{source}.log"),
    params:
        data=plan.data,
        source=plan.source,
    conda:
        "../envs/sparsemark.yaml"
    script:
        "../scripts/download.py"


rule convert:
    """Read or generate one matrix, and store it as binary CSR."""
    input:
        plan.downloaded,
    output:
        plan.path("work/data/{source}.json"),
    log:
        plan.path("logs/convert/{source}.log"),
    resources:
        mem_mb=asked.mem_mb,
        runtime=asked.runtime,
        gpu=0,
    params:
        data=plan.data,
        source=plan.source,
    conda:
        "../envs/sparsemark.yaml"
    script:
        "../scripts/convert.py"
