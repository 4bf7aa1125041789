rule thesis:
    """The thesis alone: its items, their posteriors and the check against published values."""
    input:
        project.thesis,


rule thesis_item:
    """A study's figure or table, under its number in the thesis."""
    input:
        project.inputs(layout.THESIS_ITEM),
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
        project.build(output, log)


rule reproduction:
    """Each published number beside ours."""
    input:
        project.inputs(layout.REPRODUCTION),
    output:
        layout.REPRODUCTION,
    log:
        "logs/thesis/reproduction.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=500,
    run:
        project.build(output, log)


rule agreement:
    """Fail if any of them disagrees."""
    input:
        project.inputs(layout.AGREEMENT),
    output:
        layout.AGREEMENT,
    log:
        "logs/thesis/agreement.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=200,
    run:
        project.build(output, log)
