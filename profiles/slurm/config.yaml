# Cleaning, fitting and describing go to Slurm; the quick rules stay on the login node.
# Needs the `slurm` extra, and the project and its environment on a shared file system.
executor: slurm
jobs: 100
local-cores: 2
retries: 1  # each rule asks for twice the memory on its second attempt
latency-wait: 30
default-resources:
  runtime: 60  # minutes
  # slurm_partition: short
  # slurm_account: my-account
