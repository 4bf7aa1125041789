"""What the Snakemake rules call: the plan of a project, and its jobs."""
