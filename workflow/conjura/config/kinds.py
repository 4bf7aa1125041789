"""The kinds of study. To add one, register its settings here and write `studies/<kind>.py`."""

from conjura.config.study import Study

KINDS: dict[str, type[Study]] = {
}
