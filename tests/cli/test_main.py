import subprocess
import sys

import pytest

from conjura import __version__
from conjura.cli.main import COMMANDS, main

LINE = "x;y\n1;2,1\n2;3,9\n3;-200\n4;8,2\n5;-200\n6;11,8\n"


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)


def test_help_and_version_import_no_numeric_library():
    run = python(
        "import sys; from conjura.cli.main import main; main(['--help']); main(['--version']);"
        "sys.exit(bool({'numpy', 'pandas', 'scipy', 'pyarrow'} & set(sys.modules)))"
    )
    assert run.returncode == 0
    assert "conjura regress sales.csv" in run.stdout
    assert run.stdout.endswith(f"{__version__}\n")


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_shows_an_example(name, capsys):
    assert main([name, "--help"]) == 0
    assert f"\n  conjura {name}" in capsys.readouterr().out


def test_a_fault_is_a_message_and_a_status(tmp_path, capsys):
    (tmp_path / "t.csv").write_text(LINE)
    assert main(["regress", str(tmp_path / "t.csv"), "y ~ x"]) == 1
    printed = capsys.readouterr()
    assert (printed.out, "--na -200" in printed.err) == ("", True)
    assert main(["regress", str(tmp_path / "t.csv"), "y ~ x", "--keep", "-200"]) == 0
    assert capsys.readouterr().out.startswith("term,mean,sd,lower,upper")


def test_a_closed_pipe_is_quiet(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,2\n2,4\n3,5\n4,4\n5,5\n")
    run = python(
        "import os, sys; from conjura.cli.main import main;"
        "reader, writer = os.pipe(); os.close(reader); os.dup2(writer, 1);"
        "sys.exit(main(['regress', 't.csv', 'y ~ x']))",
        cwd=tmp_path,
    )
    assert (run.returncode, "Error" in run.stderr) == (141, False)


def test_a_plain_regression_loads_only_what_it_uses(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,2\n2,3\n3,5\n4,4\n")
    unused = {"matplotlib", "pyarrow.parquet", "pyreadstat", "rich", "scipy.linalg", "yaml"}
    code = (
        "import sys; from conjura.cli.main import main; main(['regress', 't.csv', 'y ~ x']);"
        f"sys.exit(sorted({unused} & set(sys.modules)) or None)"
    )
    run = python(code, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
