"""Where the Snakefile, its profiles and the shipped config are."""

from pathlib import Path


def workflow_home() -> Path:
    """The copy inside an installed wheel, or else the checkout that the package runs from."""
    package = Path(__file__).resolve().parents[1]
    packaged = package / "packaged"
    return packaged if packaged.is_dir() else package.parents[1]
