rule download:
    """Fetch a pinned file, from CONJURA_MIRROR or its address, and verify it."""
    output:
        # Without `update`, a forced run would first delete a file that was put there by hand.
        update(layout.DOWNLOAD),
    params:
        source=lambda wildcards, output: plan.downloads[output[0]],
    log:
        "logs/download/{file}.log",
    wildcard_constraints:
        file=project.downloads,
    localrule: True
    priority: 2
    threads: 1
    resources:
        mem_mb=200,
    run:
        project.download(params.source, output, log)


rule clean:
    """Read, join and type a study's tables. It goes first, so a fault in the data is named early."""
    input:
        data=data_files,
    output:
        tables=layout.CLEAN,
    params:
        sources=sources,
        carried=lambda wildcards: settings(wildcards).carried(),
    log:
        "logs/studies/{study}/clean.log",
    priority: 1
    threads: 1
    resources:
        mem_mb=memory(20),
    run:
        job = project.job("conjura.pipeline.jobs.clean:clean", input, output, log)
        job(name=wildcards.study, sources=params.sources, carried=params.carried)
