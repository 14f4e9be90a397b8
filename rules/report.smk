rule tabulate:
    """Gather an experiment's rows in its table."""
    localrule: True
    input:
        lambda wildcards: plan.job_files(wildcards.experiment),
    output:
        report(plan.path("tables/{experiment}.parquet"), category="{experiment}"),
    log:
        plan.path("logs/tabulate/{experiment}.log"),
    params:
        description=lambda wildcards: plan.descriptions[wildcards.experiment],
        key=lambda wildcards: plan.table_key(wildcards.experiment),
    conda:
        "../envs/sparsemark.yaml"
    script:
        "../scripts/make_table.py"


rule plot:
    """Derive the joint tables, the figures and index.html from all tables in the folder."""
    localrule: True
    input:
        plan.table_files(),
    output:
        [report(path, category=name) for path, name in plan.report_files().items()],
    log:
        plan.path("logs/plot.log"),
    params:
        results=plan.results,
        key=plan.report_key,
    conda:
        "../envs/sparsemark.yaml"
    script:
        "../scripts/plot.py"


rule figures:
    """The same from the tables as they are. It has no input, so it can never time anything."""
    localrule: True
    log:
        plan.path("logs/figures.log"),
    params:
        results=plan.results,
        descriptions=plan.descriptions,
    conda:
        "../envs/sparsemark.yaml"
    script:
        "../scripts/redraw.py"
