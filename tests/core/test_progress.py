"""Long work shows a bar, on a terminal only."""

import io
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import conjura as cj
from conjura.core import progress

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["x", "y"])
JOBS = {
    "Fitting": lambda: cj.regress("I(y > 0) ~ x", TABLE),
    "Checking": lambda: cj.regress("y ~ x", TABLE).checks(),
    "Forecasting": lambda: cj.forecast(TABLE, "y", 2),
    "Backtesting": lambda: cj.backtest(TABLE, "y", 2, 2),
    "Imputing": lambda: cj.impute(TABLE.mask(TABLE > 1.5), 2, 2),
}


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(work, stream, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream)
    work()
    return stream.getvalue()


@pytest.fixture
def all_work_is_long(monkeypatch):
    class AtOnce(threading.Timer):
        def start(self):
            super().start()
            self.join()

    monkeypatch.setattr(progress, "_DELAY", 0)
    monkeypatch.setattr(threading, "Timer", AtOnce)


@pytest.mark.parametrize("word", JOBS)
@pytest.mark.usefixtures("all_work_is_long")
def test_long_work_shows_a_bar_on_a_terminal_only(word, monkeypatch):
    assert word in shown(JOBS[word], Terminal(), monkeypatch)
    assert not shown(JOBS[word], io.StringIO(), monkeypatch)


def test_short_work_shows_nothing(monkeypatch):
    monkeypatch.setattr(progress, "_DELAY", 3600)
    assert not shown(JOBS["Checking"], Terminal(), monkeypatch)
