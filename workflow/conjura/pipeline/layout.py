"""Where each file of a project goes. The rules use these as their output patterns."""

from pathlib import Path

CONFIG = "config/config.yaml"
DOWNLOAD = "data/raw/{file}"

WORK = "results/work"
CLEAN = WORK + "/{study}/clean.zip"
BASELINE = WORK + "/{study}/baseline.zip"
SHARD = WORK + "/{study}/shard-{share}.zip"
NUMBERS = WORK + "/{study}/numbers.zip"
FINDINGS = WORK + "/{study}/findings.zip"

TABLE = "results/studies/{study}/{name}.{table_format}"
FIGURE = "results/studies/{study}/{name}.{figure_format}"
CLEANING = "cleaning"  # the table of cleaning steps, which every study with data has
FILE = "results/studies/{study}/{file}"

THESIS_ITEM = "results/thesis/{number}.{format}"
REPRODUCTION = "results/thesis/reproduction.csv"
AGREEMENT = "results/thesis/agreement.txt"

NAMED_NUMBERS = "results/numbers.{format}"
NUMBER_FORMATS = ("csv", "tex", "typ", "lua")

DELIVERY = "results/delivery.txt"
REPORT = "results/report.html"
CRATE = "results/ro-crate-metadata.json"
RESULTS_README = "results/README.md"

RUN_LOG = "logs/snakemake.log"
SET_ASIDE = "logs/set-aside"
GIVEN = ".snakemake/conjura-config.json"
LOCK = ".snakemake/conjura.lock"
MARKER = ".snakemake/conjura.running"
CACHE = ".snakemake/cache"


def workflow_home() -> Path:
    """Where the Snakefile, profiles and shipped config are: in the wheel, or in the checkout."""
    package = Path(__file__).resolve().parents[1]
    packaged = package / "packaged"
    return packaged if packaged.is_dir() else package.parents[1]


def table(study: str, name: str, extension: str = "csv") -> str:
    return TABLE.format(study=study, name=name, table_format=extension)


def figure(study: str, name: str, extension: str = "png") -> str:
    return FIGURE.format(study=study, name=name, figure_format=extension)


def file(study: str, name: str) -> str:
    return FILE.format(study=study, file=name)
