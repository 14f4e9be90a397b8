rule measure:
    """Check and time all cases of one experiment on one data set."""
    input:
        plan.converted,
    output:
        plan.path("work/jobs/{experiment}/{job}.json"),
    log:
        plan.path("logs/measure/{experiment}/{job}.log"),
    threads: asked.threads
    resources:
        mem_mb=asked.mem_mb,
        runtime=asked.runtime,
        gpu=asked.gpus,
    params:
        data=plan.data,
        job=plan.job,
        results=plan.results,
    conda:
        asked.conda_environment
    script:
        "../scripts/measure.py"
