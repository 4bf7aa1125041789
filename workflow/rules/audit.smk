rule manifest:
    """Gather the record of every output, and describe the run as an RO-Crate."""
    input:
        results=project.everything,
    output:
        update(MANIFEST),
        update(layout.CRATE),
    log:
        "logs/manifest.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=500,
    run:
        project.write_manifest(log)
