"""Conjura: every study in config/config.yaml, the thesis, and the report."""

from snakemake.utils import min_version

from conjura.pipeline import layout
from conjura.pipeline.config.project import FIGURE_FORMATS, TABLE_FORMATS
from conjura.pipeline.running.resources import memory
from conjura.pipeline.running.run import Run
from conjura.provenance.manifest import MANIFEST

min_version("9.27")

# Reads and checks the config. A --configfile replaces config/config.yaml instead of adding to it.
project = Run(workflow)
plan = project.plan


wildcard_constraints:
    study=project.studies,
    name="[a-z0-9_]+",
    figure_format="|".join(FIGURE_FORMATS),
    table_format="|".join(TABLE_FORMATS),


rule all:
    input:
        MANIFEST,
        layout.CRATE,
        project.everything,


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/studies.smk"
include: "workflow/rules/thesis.smk"
include: "workflow/rules/manuscript.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/audit.smk"


project.audit_jobs()


onstart:
    project.start()


onsuccess:
    project.succeed()


onerror:
    project.fail()
