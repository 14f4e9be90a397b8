include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/bench.smk"
include: "rules/report.smk"


rule all:
    """Run the suite, print its summary, and fail if a row is wrong or an error."""
    default_target: True
    localrule: True
    retries: 0
    input:
        jobs=lambda _: plan.job_files(*plan.selected),
        tables=plan.table_files(),
        report=list(plan.report_files()),
    log:
        plan.path("logs/all.log"),
    params:
        results=plan.results,
        suite=plan.config.suite,
    conda:
        "envs/sparsemark.yaml"
    script:
        "scripts/conclude.py"
