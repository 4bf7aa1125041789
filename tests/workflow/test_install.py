"""The package as a user gets it: installed in a clean environment, far from this checkout."""

import subprocess
import sys

import pytest

from tests.workflow.folder import BIN, CHECKOUT, Folder


def uv(*arguments):
    run = subprocess.run([BIN / "uv", *arguments], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def wheel(scratch):
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", scratch, CHECKOUT)
    return next(scratch.glob("*.whl"))


def git_url(_scratch):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("needs a git checkout")
    return f"conjura @ git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize(
    ("package", "options", "target"),
    [(wheel, [], "results/report.html"), (git_url, ["--thesis"], "results/thesis/figure-2.1.png")],
)
def test_an_installed_package_runs_a_new_project(tmp_path, package, options, target):
    environment = tmp_path / "my study's dữ liệu" / "env"
    uv("venv", "--python", sys.executable, environment)
    pins = CHECKOUT / "constraints.txt"
    uv("pip", "install", "--python", environment, "--constraint", pins.as_uri(), package(tmp_path))
    assert list(environment.rglob("conjura/py.typed"))
    program, clean = environment / "bin/conjura", {"PYTHONPATH": ""}
    Folder(environment.parent, program).call("init", "café", *options, env=clean)
    project = Folder(environment.parent / "café", program)
    run = project.run(target, env=clean)
    assert target in run.written
    assert any(path.startswith("results/thesis/") for path in run.written) == bool(options)
    project.call("verify", env=clean)
