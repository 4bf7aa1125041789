rule thesis:
    """The thesis alone: its items, their posteriors and the check against published values."""
    input:
        project.thesis,


rule thesis_item:
    """A study's figure or table, under its number in the thesis."""
    input:
        original=project.original,
    output:
        layout.THESIS_ITEM,
    log:
        "logs/thesis/{number}.{format}.log",
    wildcard_constraints:
        number=r"(figure|table)-\d+\.\d+",
    localrule: True
    threads: 1
    resources:
        mem_mb=200,
    run:
        job = project.job("conjura.pipeline.jobs.copy:thesis_item", input, output, log)
        job(original=input.original)


rule reproduction:
    """Each published number beside ours."""
    input:
        tables=published_tables,
    output:
        table=layout.REPRODUCTION,
    params:
        published=lambda wildcards: plan.steps[layout.REPRODUCTION].settings["published"],
    log:
        "logs/thesis/reproduction.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=500,
    run:
        job = project.job("conjura.pipeline.jobs.reproduction:reproduction", input, output, log)
        job(published=params.published)


rule agreement:
    """Fail if any of them disagrees."""
    input:
        reproduction=rules.reproduction.output.table,
    output:
        layout.AGREEMENT,
    log:
        "logs/thesis/agreement.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=200,
    run:
        job = project.job("conjura.pipeline.jobs.verdict:agreement", input, output, log)
        job(reproduction=input.reproduction)
