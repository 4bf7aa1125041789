"""What happens during a run of Snakemake."""
