cores: all
# Jobs hand their work to long-lived worker processes, so none needs a Snakemake of its own.
force-use-threads: true
keep-going: true
rerun-incomplete: true
# The workflow's own audit compares settings, inputs and code with those in the manifest.
rerun-triggers: [mtime]
# The workflow takes a lock that the system frees when a run is killed.
nolock: true
scheduler: greedy
# Weighing every ready job at each turn would make a large project's time grow with its square.
scheduler-subsample: 32
max-checksum-file-size: 1000GB
quiet: [host]
max-jobs-per-timespan: 100000/1s
