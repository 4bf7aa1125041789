rule baseline:
    """The classical fit, by statsmodels."""
    input:
        project.inputs(layout.BASELINE),
    output:
        layout.BASELINE,
    log:
        "logs/studies/{study}/baseline.log",
    threads: 1
    resources:
        mem_mb=memory(40),
    run:
        project.build(output, log)


rule shard:
    """One share of a study's series or chains."""
    input:
        project.inputs(layout.SHARD),
    output:
        layout.SHARD,
    log:
        "logs/studies/{study}/shard-{index}.log",
    threads: 1
    resources:
        mem_mb=memory(40),
    run:
        project.build(output, log)


rule fit:
    """The Bayesian fit, as numbers alone."""
    input:
        project.inputs(layout.NUMBERS),
    output:
        layout.NUMBERS,
    log:
        "logs/studies/{study}/fit.log",
    threads: 1
    resources:
        mem_mb=memory(40),
    run:
        project.build(output, log)


rule describe:
    """The tables, charts and sentences that the numbers give."""
    input:
        project.inputs(layout.FINDINGS),
    output:
        layout.FINDINGS,
    log:
        "logs/studies/{study}/describe.log",
    threads: 1
    resources:
        mem_mb=memory(40),
    run:
        project.build(output, log)


rule table:
    """One table, as CSV, Markdown or LaTeX."""
    input:
        project.inputs(layout.TABLE),
    output:
        report(layout.TABLE, category="{study}"),
    log:
        "logs/studies/{study}/{name}.{table_format}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory(20),
    run:
        project.build(output, log)


rule figure:
    """One figure, as PNG, PDF or SVG."""
    input:
        project.inputs(layout.FIGURE),
    output:
        report(layout.FIGURE, category="{study}"),
    log:
        "logs/studies/{study}/{name}.{figure_format}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory(4),
    run:
        project.build(output, log)


ruleorder: file > table


rule file:
    """Any other file of a study: a saved fit, a completed table."""
    input:
        project.inputs(layout.FILE),
    output:
        layout.FILE,
    log:
        "logs/studies/{study}/{file}.log",
    wildcard_constraints:
        file=project.files,
    localrule: True
    threads: 1
    resources:
        mem_mb=200,
    run:
        project.build(output, log)
