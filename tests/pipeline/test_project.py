import json
import subprocess
import sys

import jsonschema
import pytest

from conjura.core.errors import SettingsError
from conjura.pipeline.config.project import parse_project
from conjura.pipeline.config.schema import json_schema
from conjura.pipeline.config.yaml_file import read_yaml
from tests.workflow.folder import CHECKOUT

COIN = {"kind": "proportion", "successes": 1, "trials": 3}


@pytest.mark.parametrize("name", ["..", "../x", "a/b", "a\\b", "/etc", ".hidden", "{x}", "", "a\n"])
def test_a_study_name_cannot_leave_results(name):
    with pytest.raises(SettingsError, match="cannot name a study"):
        parse_project({"studies": {name: COIN}})


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"studys": {}}, "studys: unknown key. Did you mean 'studies'"),
        ({"studies": {"a": {"kind": "regresion"}}}, "studies.a.kind: .* 'regression'"),
        ({"studies": {"a": COIN, "A": COIN}}, "differ only in case"),
        ({"studies": {"a": COIN}, "figure_formats": ["jpg"]}, "figure_formats.0: .*'png'"),
        ({"studies": {"a": COIN | {"sed": 1}, "b": None}}, "(?s)studies.a.sed.*studies.b.kind"),
    ],
)
def test_errors_give_the_path_and_the_way_on(config, message):
    with pytest.raises(SettingsError, match=message):
        parse_project(config)


def test_a_repeated_study_is_not_silently_lost(tmp_path):
    (tmp_path / "config.yaml").write_text("studies:\n  a: {}\n  a: {}\n")
    with pytest.raises(SettingsError, match="line 3: the key 'a' is given twice"):
        read_yaml(tmp_path / "config.yaml")


def test_an_exponent_is_a_number(tmp_path):
    (tmp_path / "config.yaml").write_text("a: 1e9\nb: -2.5e3\nc: 1e9x\nd: '1e9'")
    assert read_yaml(tmp_path / "config.yaml") == {"a": 10**9, "b": -2500, "c": "1e9x", "d": "1e9"}


def test_the_published_schema_is_current_and_tells_good_from_bad():
    schema = json.loads((CHECKOUT / "config/schema.json").read_text(encoding="utf-8"))
    assert schema == json_schema(), "run `make schema`"
    jsonschema.validate(read_yaml(CHECKOUT / "config/config.yaml"), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"studies": {"a": COIN | {"sed": 1}}}, schema)


def test_planning_imports_no_numeric_library():
    code = (
        "import sys; from conjura.pipeline.configure import configure; configure([], {});"
        "import conjura.pipeline.audit, conjura.pipeline.running.builder;"
        "sys.exit(sorted({'numpy', 'pandas', 'scipy', 'matplotlib'} & set(sys.modules)) or None)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=CHECKOUT, check=True)
