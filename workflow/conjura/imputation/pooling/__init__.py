"""One result from the analyses of m completed tables."""

from conjura.imputation.pooling.rubin import Rubin, WaldTest

Pooled, JointTest = Rubin, WaldTest
