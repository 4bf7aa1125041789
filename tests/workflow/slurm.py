"""A one-node Slurm cluster of our own, on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

CONFIG = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}
SlurmdSpoolDir={home}
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MinJobAge=600
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def _free_ports():
    with socket.socket() as first, socket.socket() as second:
        for each in (first, second):
            each.bind(("127.0.0.1", 0))
        return first.getsockname()[1], second.getsockname()[1]


def _wait_until(is_ready, what):
    deadline = time.monotonic() + 60
    while not is_ready():
        assert time.monotonic() < deadline, f"{what} did not start"
        time.sleep(0.2)


@contextmanager
def one_node_cluster(home):
    """Yield the environment in which Slurm's commands reach the cluster."""
    host = socket.gethostname().split(".")[0]
    (home / "slurm.conf").write_text(CONFIG.format(host=host, home=home, ports=_free_ports()))
    (home / "munge.key").write_bytes(os.urandom(128))
    (home / "munge.key").chmod(0o600)
    # The executor clears SLURM_CONF inside a job, where srun still has to find this cluster.
    srun = f'#!/bin/sh\nSLURM_CONF="{home}/slurm.conf" exec {shutil.which("srun")} "$@"\n'
    (home / "srun").write_text(srun)
    (home / "srun").chmod(0o755)
    reach = {"SLURM_CONF": str(home / "slurm.conf"), "PATH": f"{home}:{os.environ['PATH']}"}
    with ExitStack() as stack:

        def serve(*command):
            log = stack.enter_context((home / f"{command[0]}.log").open("w"))
            daemon = subprocess.Popen(command, env=os.environ | reach, stdout=log, stderr=log)
            stack.callback(daemon.wait, 30)
            stack.callback(daemon.terminate)

        def is_idle():
            state = subprocess.run(
                ["sinfo", "-ho", "%t"], env=os.environ | reach, capture_output=True
            )
            return state.stdout.strip() == b"idle"

        files = [f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed")]
        serve("munged", "--foreground", "--force", f"--socket={home}/munge.socket", *files)
        _wait_until((home / "munge.socket").exists, "munged")
        serve("slurmctld", "-D")
        serve("slurmd", "-D")
        _wait_until(is_idle, "Slurm")
        yield reach
