"""What the rules look up in the config."""


def settings(wildcards):
    return plan.project.studies[wildcards.study]


def fitting_settings(wildcards):
    """Without titles and labels, which bear on no number."""
    return settings(wildcards).without_wording()


def sources(wildcards):
    """Each table that the study reads, with its cleaning steps."""
    return plan.sources[wildcards.study]


def has_data(wildcards):
    return bool(sources(wildcards))


def has_baseline(wildcards):
    return settings(wildcards).has_baseline()


def has_fit(wildcards):
    return settings(wildcards).fitting_module() is not None


def data_files(wildcards):
    """Data count by content alone. The job names a missing file, so that other studies go on."""
    return [
        ancient(path)
        for path in plan.data_files(wildcards.study)
        if path in plan.downloads or Path(path).is_file()
        if "{" not in path  # braces would mean a wildcard
    ]


def shards(wildcards):
    count = settings(wildcards).shard_count()
    return expand(layout.SHARD, study=wildcards.study, share=range(count))


def all_findings(wildcards):
    return expand(layout.FINDINGS, study=project.delivered(wildcards))


def published_tables(wildcards):
    return sorted({layout.table(value.study, value.table) for value in plan.published})
