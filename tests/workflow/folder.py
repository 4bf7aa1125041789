"""A project folder that tests drive through the real command line."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
LENGTHS = "length,site\n30,a\n31,b\n35,a\n33,b\n36,a\n"  # mean 33
# Windows has no fork, no exec that waits, and symbolic links only for administrators.
WITHOUT_POSIX = """\
import sys
def refuse(event, _):
    if event in ("os.exec", "os.fork", "os.symlink"):
        raise OSError(event)
sys.addaudithook(refuse)
"""


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    written: set[str]
    """The results whose files were written."""

    @property
    def text(self):
        return self.stdout + self.stderr

    @property
    def studies(self):
        parts = (Path(path).parts for path in self.written)
        return {part[2] for part in parts if part[1] in ("studies", "work")}


class Folder:
    def __init__(self, path, program=BIN / "conjura"):
        self.path, self.program = Path(path), program
        self.path.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, text):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_text(text, encoding="utf-8")

    def configure(self, **config):
        self.write("config/config.yaml", yaml.safe_dump(config, sort_keys=False))

    def edit(self, name, old, new):
        text = (self / name).read_text(encoding="utf-8")
        assert old in text
        self.write(name, text.replace(old, new))

    def copy(self, target):
        shutil.copytree(self.path, target, symlinks=True)
        return Folder(target, self.program)

    def start(self, *arguments, env=None, **options):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("CONJURA_")}
        environment = inherited | {"CONJURA_OFFLINE": "1", "NO_PROXY": "127.0.0.1"} | (env or {})
        return subprocess.Popen(
            [self.program, *arguments],
            cwd=self.path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            **options,
        )

    def call(self, *arguments, status=0, **options):
        before = self._times()
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(timeout=900)
        written = {path for path, time in self._times().items() if before.get(path) != time}
        assert process.returncode == status, stdout + stderr
        assert "Traceback" not in stderr, stderr
        assert '.py", line' not in stderr, stderr
        return Outcome(process.returncode, stdout, stderr, written)

    def run(self, *arguments, **options):
        """On one core unless told otherwise, as tests run side by side."""
        return self.call("run", "--cores=1", *arguments, **options)

    def log(self):
        """Snakemake's account of the last run, so far."""
        path = self / "logs/snakemake.log"
        return path.read_text(encoding="utf-8") if path.exists() else ""

    def manifest(self):
        return json.loads((self / "results/manifest.json").read_text(encoding="utf-8"))

    def hashes(self, *suffixes):
        return {
            name: hashlib.sha256((self / name).read_bytes()).hexdigest()
            for name in self._times()
            if not suffixes or name.endswith(suffixes)
        }

    def _times(self):
        files = (path for path in (self / "results").rglob("*") if path.is_file())
        return {path.relative_to(self.path).as_posix(): path.stat().st_mtime_ns for path in files}


def hooked(tmp_path, code):
    """The environment in which every Python process first runs `code`."""
    (tmp_path / "hook").mkdir()
    (tmp_path / "hook/sitecustomize.py").write_text(code)
    return {"PYTHONPATH": str(tmp_path / "hook")}


def two_studies(path):
    folder = Folder(path)
    folder.write("data/fish.csv", LENGTHS)
    folder.configure(
        studies={
            "coin": {"kind": "proportion", "successes": 26, "trials": 100},
            "fish": {"kind": "mean", "data": "data/fish.csv", "value": "length"},
        }
    )
    return folder
