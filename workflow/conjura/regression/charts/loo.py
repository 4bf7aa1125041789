"""Charts of a regression's leave-one-out table."""

import numpy as np
import pandas as pd

from conjura.display.chart import Chart, Line, Panel, Points, Rule


def prediction_chart(pointwise: pd.DataFrame) -> Chart:
    predicted, observed = pointwise[["mean", "observed"]].dropna().to_numpy().T
    ends = np.array([predicted.min(), predicted.max()])
    marks = [Points(predicted, observed), Line(ends, ends, "dotted", "thin", colour="black")]
    panel = Panel(marks, "Predicted from the other rows", "Observed")
    return Chart([panel], "Each row against its prediction. On the dotted line they are equal.")


def leverage_chart(pointwise: pd.DataFrame) -> Chart:
    leverage, score = pointwise[["leverage", "score"]].dropna().to_numpy().T
    marks = [Rule("y", 0, "dotted", colour="black"), Points(leverage, score)]
    panel = Panel(marks, "Leverage", "Leave-one-out residual (sd)")
    return Chart([panel], "A row moves the fit most if it is far to the right and far from zero.")
