rule baseline:
    """The classical fit, by statsmodels."""
    input:
        clean=branch(has_data, rules.clean.output.tables),
    output:
        numbers=layout.BASELINE,
    params:
        settings=fitting_settings,
    log:
        "logs/studies/{study}/baseline.log",
    threads: 1
    resources:
        mem_mb=memory(10, project.model),
    run:
        job = project.job("conjura.pipeline.jobs.fit:baseline", input, output, log)
        job(name=wildcards.study, settings=params.settings, clean=input.clean)


rule shard:
    """One share of a study's series or chains."""
    input:
        clean=branch(has_data, rules.clean.output.tables),
    output:
        numbers=layout.SHARD,
    params:
        settings=fitting_settings,
        share=lambda wildcards: int(wildcards.share),
    log:
        "logs/studies/{study}/shard-{share}.log",
    threads: 1
    resources:
        mem_mb=memory(10, project.model),
    run:
        job = project.job("conjura.pipeline.jobs.fit:shard", input, output, log)
        job(name=wildcards.study, settings=params.settings, share=params.share, clean=input.clean)


rule fit:
    """The Bayesian fit, as numbers alone."""
    input:
        clean=branch(has_data, rules.clean.output.tables),
        baseline=branch(has_baseline, rules.baseline.output.numbers),
        shards=shards,
    output:
        numbers=layout.NUMBERS,
    params:
        settings=fitting_settings,
    log:
        "logs/studies/{study}/fit.log",
    threads: 1
    resources:
        mem_mb=memory(10, project.model),
    run:
        job = project.job("conjura.pipeline.jobs.fit:fit", input, output, log)
        job(name=wildcards.study, settings=params.settings, **input)


rule describe:
    """The tables, charts and sentences that the numbers give."""
    input:
        clean=branch(has_data, rules.clean.output.tables),
        baseline=branch(has_baseline, rules.baseline.output.numbers),
        numbers=branch(has_fit, rules.fit.output.numbers),
    output:
        findings=layout.FINDINGS,
    params:
        settings=settings,
    log:
        "logs/studies/{study}/describe.log",
    threads: 1
    resources:
        mem_mb=memory(10, project.model),
    run:
        job = project.job("conjura.pipeline.jobs.describe:describe", input, output, log)
        job(name=wildcards.study, settings=params.settings, **input)


rule table:
    """One table, as CSV, Markdown, LaTeX, HTML or Parquet."""
    input:
        findings=rules.describe.output.findings,
    output:
        layout.TABLE,
    log:
        "logs/studies/{study}/{name}.{table_format}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory(20),
    run:
        job = project.job("conjura.pipeline.jobs.table:table", input, output, log)
        job(findings=input.findings, name=wildcards.name, form=wildcards.table_format)


rule figure:
    """One figure, as PNG, PDF or SVG."""
    input:
        findings=rules.describe.output.findings,
    output:
        report(layout.FIGURE, category="{study}"),
    log:
        "logs/studies/{study}/{name}.{figure_format}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory(4),
    run:
        job = project.job("conjura.pipeline.jobs.figure:figure", input, output, log)
        job(findings=input.findings, name=wildcards.name, form=wildcards.figure_format)


ruleorder: file > table


rule file:
    """Any other file of a study: a saved fit, a completed table."""
    input:
        findings=rules.describe.output.findings,
    output:
        layout.FILE,
    log:
        "logs/studies/{study}/{file}.log",
    wildcard_constraints:
        file=project.files,
    localrule: True
    threads: 1
    resources:
        mem_mb=memory(20),
    run:
        job = project.job("conjura.pipeline.jobs.table:file", input, output, log)
        job(findings=input.findings, name=wildcards.file)
