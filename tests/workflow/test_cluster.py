import os
import shutil

import numpy as np
import pandas as pd
import pytest

from tests.workflow.folder import Folder
from tests.workflow.slurm import one_node_cluster

pytestmark = pytest.mark.xdist_group("cluster")

QUICK = ["--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1"]
TABLE = "results/studies/survey/posterior.csv"


def project(path, shards):
    random = np.random.default_rng(0)
    sales = 50 + random.normal(size=(5, 40)).cumsum(axis=1)
    shops = pd.DataFrame({"shop": np.repeat(list("abcde"), 40), "units": sales.ravel()})
    survey = pd.DataFrame(random.normal(size=(60, 3)).cumsum(axis=1), columns=["a", "b", "c"])
    folder = Folder(path)
    folder.write("shops.csv", shops.to_csv(index=False))
    folder.write("survey.csv", survey.mask(random.random((60, 3)) < 0.15).to_csv(index=False))
    forecast = {
        "kind": "forecast",
        "data": "shops.csv",
        "value": "units",
        "by": "shop",
        "horizon": 3,
    }
    imputation = {"kind": "imputation", "data": "survey.csv", "m": 5, "formula": "c ~ a + b"}
    folder.configure(studies={"shops": forecast | shards, "survey": imputation | shards})
    return folder


@pytest.fixture(scope="module")
def unsplit(tmp_path_factory):
    folder = project(tmp_path_factory.mktemp("unsplit"), {})
    folder.run()
    return folder


def test_shards_merge_to_the_bytes_of_the_unsplit_run(unsplit, tmp_path):
    split = project(tmp_path, {"shards": 3})
    assert "results/work/shops/shard-2.zip" in split.run("--cores=2").written
    assert split.hashes(".csv", ".png") == unsplit.hashes(".csv", ".png")


@pytest.mark.skipif(
    not (shutil.which("slurmctld") and shutil.which("munged") and os.geteuid() == 0),
    reason="needs Slurm's daemons, and root to start them",
)
def test_shards_on_slurm_give_the_same_bytes(unsplit, tmp_path):
    split = project(tmp_path / "project", {"shards": 2})
    with one_node_cluster(tmp_path) as cluster:
        options = ["--profile", "slurm", "--slurm-status-command=squeue", *QUICK]
        split.run(TABLE, *options, env=cluster)
    assert split.log().count("submitted with SLURM jobid") >= 4
    assert split.hashes()[TABLE] == unsplit.hashes()[TABLE]
    assert "could not be estimated" not in split.log()
    split.call("verify")
