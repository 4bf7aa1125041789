"""Time Conjura beside its peers: `python -m tests.benchmarks [WORD ...]` runs matching cases."""

import compileall
import importlib
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

from tests.benchmarks.case import NotInstalledError

HERE = Path(__file__).parent
OURS = "conjura"
SECONDS_OF_REPEATS = 0.3
INSTANT = 0.05  # seconds; a job as quick as this has no target


def all_cases():
    for module in pkgutil.iter_modules([str(HERE)]):
        if module.name.startswith("bench_"):
            cases = importlib.import_module(f"tests.benchmarks.{module.name}").CASES
            yield from ((module.name, index, case) for index, case in enumerate(cases))


def resident_bytes(process):
    total = 0
    for member in [process, *process.children(recursive=True)]:
        try:
            total += member.memory_info().rss
        except psutil.NoSuchProcess:
            continue
    return total


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(work, is_compiled_first):
    """The best time of a few runs, and the first run's peak memory above its start."""
    process, done = psutil.Process(), threading.Event()
    sizes = [resident_bytes(process)]

    def watch():
        while not done.wait(0.02):
            sizes.append(resident_bytes(process))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    times = [timed(work)]
    done.set()
    watcher.join()
    sizes.append(resident_bytes(process))
    # In a library the first run pays for compilation and lazy imports, so it counts only if long.
    enough = 6 if is_compiled_first else 2
    while times[0] < enough and (len(times) < 2 or sum(times[1:]) < SECONDS_OF_REPEATS):
        times.append(timed(work))
    return {"seconds": min(times), "megabytes": (max(sizes) - sizes[0]) / 1e6}


def measure_here(module, index, contender):
    case = importlib.import_module(f"tests.benchmarks.{module}").CASES[int(index)]
    try:
        prepare = case.ours if contender == OURS else case.peers[contender].prepare
        result = measure(prepare(), case.interface == "library")
    except (ImportError, NotInstalledError):
        if contender == OURS and isinstance(sys.exception(), ImportError):
            raise
        result = None
    Path(os.environ["BENCH_RESULT"]).write_text(json.dumps(result))


def measure_apart(module, index, contender):
    with tempfile.TemporaryDirectory() as scratch:
        result, folder = Path(scratch, "result.json"), Path(scratch, "work")
        folder.mkdir()
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        extra = {"BENCH_RESULT": str(result), "PYTHONPATH": str(HERE.parents[1]), "PATH": path}
        command = [sys.executable, "-m", "tests.benchmarks", module, str(index), contender]
        run = subprocess.run(command, cwd=folder, env=os.environ | extra, capture_output=True)
        if run.returncode:
            sys.exit(f"{module} case {index}, {contender}:\n{run.stderr.decode()}")
        return json.loads(result.read_text())


def cost(result, scale=1):
    seconds = result["seconds"] * scale
    time_taken = f"{float(f'{seconds:.3g}'):,g} s" if seconds >= 0.1 else f"{1e3 * seconds:.3g} ms"
    return f"{time_taken}, {result['megabytes']:.0f} MB"


def rows(module, index, case):
    label = [case.job, case.interface, case.size]
    ours = measure_apart(module, index, OURS)
    if ours is None or not case.peers:
        yield [*label, cost(ours) if ours else "not run", "", "", "", ""]
        return
    for name, peer in case.peers.items():
        theirs = measure_apart(module, index, name)
        if theirs is None:
            yield [*label, cost(ours), name, "not run", "", ""]
            continue
        ratio = theirs["seconds"] * peer.scale / ours["seconds"]
        verdict = f"{peer.target:.3g}" + ("" if ratio >= peer.target else " **missed**")
        verdict = verdict if ours["seconds"] > INSTANT else "none"
        shown = f"{ratio:.3g}" if ratio < 1000 else f"{ratio:,.0f}"
        yield [*label, cost(ours), name, cost(theirs, peer.scale), shown, verdict]


def main(words):
    # As an install does, and as the peers are, even where Python is told to write no bytecode.
    compileall.compile_dir(HERE.parents[1] / "workflow/conjura", quiet=1)
    print("| job | through | size | Conjura | peer | peer's cost | times faster | target |")
    print("| --- " * 8 + "|")
    for module, index, case in all_cases():
        if all(word in f"{module} {case.job} {case.interface} {case.size}" for word in words):
            for row in rows(module, index, case):
                print(f"| {' | '.join(row)} |", flush=True)


if "BENCH_RESULT" in os.environ:
    measure_here(*sys.argv[1:])
else:
    main(sys.argv[1:])
