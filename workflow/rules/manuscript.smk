rule numbers:
    """The numbers that the config names, for LaTeX, Typst or Quarto, or as CSV."""
    input:
        tables=lambda wildcards: plan.quoted_tables(),
    output:
        layout.NAMED_NUMBERS,
    params:
        settings=lambda wildcards, output: project.settings_of(output[0]),
    log:
        "logs/numbers.{format}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory(20),
    run:
        job = project.job("conjura.pipeline.jobs.numbers:numbers", input, output, log)
        job(**params.settings, form=wildcards.format)
