"""Follow the tutorial as its reader would, and fill in what its commands print.

A `console` block holds commands after `$ `, and a `pycon` block holds Python after `>>> `; each is
followed by its output. A `yaml` block is saved at the path that its first line gives.
"""

import contextlib
import io
import os
import re
import shlex
import textwrap

from PIL import Image

from conjura.cli.main import main
from tests.workflow.browser import opened
from tests.workflow.folder import CHECKOUT, Folder

PAGE = CHECKOUT / "docs/tutorial.md"
PICTURES = CHECKOUT / "docs/pictures"
BLOCK = re.compile(r"^```(console|pycon|yaml)\n(.*?)^```", re.M | re.S)
# Snakemake's opening lines, which name this machine's paths, and those that stand for the bar.
PROGRESS = re.compile(r"\A.*?(?=^Running )|^\d+ of \d+ steps done\.\n", re.M | re.S)


class Terminal(io.TextIOWrapper):
    def __init__(self):
        super().__init__(io.BytesIO(), encoding="utf-8", write_through=True)

    def isatty(self):
        return True

    def getvalue(self):
        return self.buffer.getvalue().decode()


def replayed(folder):
    """The page, with the output that it gives when followed in `folder`."""
    names = {}

    def replay(block):
        language, text = block.groups()
        if language == "yaml":
            Folder(os.curdir).write(text.splitlines()[0].removeprefix("# "), text)
        elif language == "console":
            text = "".join(line + shell(line[2:]) for line in re.findall(r"^\$ .*\n", text, re.M))
        else:
            lines = re.findall(r"^>>> .*\n", text, re.M)
            text = "".join(line + python(line[4:], names) for line in lines)
        return f"```{language}\n{text}```"

    with contextlib.chdir(folder):
        return BLOCK.sub(replay, PAGE.read_text(encoding="utf-8"))


def shell(command):
    program, *arguments = shlex.split(command)
    if program == "cd":
        os.chdir(*arguments)
        return ""
    if arguments[0] == "run":  # Snakemake would leave its state in this process
        outcome = Folder(os.curdir).run(*arguments[1:])
        return wrapped(PROGRESS.sub("", outcome.stderr + outcome.stdout))
    with contextlib.redirect_stdout(screen := Terminal()), contextlib.redirect_stderr(screen):
        assert main(arguments) == 0, screen.getvalue()
    return wrapped(screen.getvalue())


def python(statement, names):
    with contextlib.redirect_stdout(screen := Terminal()):
        exec(compile(statement, PAGE, "single"), names)
    return wrapped(screen.getvalue())


def wrapped(output):
    """Sentences are folded to the page's width. The rows of a table, which hold gaps, are not."""
    lines = output.splitlines()
    return "".join(
        f"{line if '  ' in line.strip() else textwrap.fill(line, 100)}\n" for line in lines
    )


def take_pictures(folder):
    """Small copies of the figures and the report that `replayed` left in `folder`."""
    results = folder / "tutorial/results"
    with opened(results / "report.html", width=1100) as page:
        page.screenshot(path=folder / "report.png")
    figures = [results / f"studies/food/{name}.png" for name in ("effects", "residuals")]
    for path in [folder / "report.png", *figures]:
        with Image.open(path) as picture:
            small = picture.convert("RGB")
        small.thumbnail((700, 700))
        small.quantize(64, Image.Quantize.FASTOCTREE).save(PICTURES / path.name, optimize=True)
