rule report:
    """One HTML file that opens offline."""
    input:
        project.inputs(layout.REPORT),
    output:
        layout.REPORT,
    log:
        "logs/report.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory(6),
    run:
        project.build(output, log)


rule delivery:
    """Fail if a study could deliver only a part of what was asked."""
    input:
        project.inputs(layout.DELIVERY),
    output:
        layout.DELIVERY,
    log:
        "logs/delivery.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=200,
    run:
        project.build(output, log)
