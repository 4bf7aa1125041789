rule report:
    """One HTML file that opens offline."""
    input:
        findings=all_findings,
        exhibits=project.exhibits,
    output:
        layout.REPORT,
    params:
        contents=project.contents,
    log:
        "logs/report.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory(6),
    run:
        job = project.job("conjura.pipeline.jobs.report:report", input, output, log)
        job(contents=params.contents)


rule delivery:
    """Fail if a study could deliver only a part of what was asked."""
    input:
        findings=all_findings,
    output:
        layout.DELIVERY,
    params:
        studies=project.delivered,
    log:
        "logs/delivery.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=200,
    run:
        job = project.job("conjura.pipeline.jobs.verdict:delivery", input, output, log)
        job(studies=params.studies, findings=input.findings)
