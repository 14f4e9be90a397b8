rule measure:
    """Check and time all cases of one experiment on one data set."""
    input:
        plan.converted,
    output:
        plan.path("work/jobs/{experiment}/{job}.json"),
    log:
        plan.path("logs/measure/{experiment}/{job}.log"),
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
        gpu=plan.gpus,
    params:
        data=plan.data,
        job=plan.job,
        results=plan.results,
    conda:
        plan.conda_environment
    script:
        "../scripts/measure.py"
