rule measure:
    """Check and time all cases of one experiment on one data set."""
    input:
        ancient(plan.converted),
    output:
        plan.path("work/jobs/{experiment}/{job}.json"),
    log:
        plan.path("logs/measure/{experiment}/{job}.log"),
    threads: workflow.cores  # No other job may run beside a timed one.
    params:
        data=plan.data,
        job=plan.job,
        results=plan.results,
    conda:
        "../envs/sparsemark.yaml"
    script:
        "../scripts/measure.py"
