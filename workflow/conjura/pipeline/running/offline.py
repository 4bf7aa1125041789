"""With `offline: skip`, which studies a run leaves out."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conjura.data.download import can_be_had
from conjura.pipeline import layout
from conjura.pipeline.audit import Audit


def unreachable_studies(audit: Audit) -> dict[str, list[str]]:
    """Each study that needs a file whose address gives no answer, with those files."""
    plan = audit.plan
    absent = sorted(path for path in plan.downloads if not Path(path).is_file())
    needs = {
        name: paths
        for name in plan.sources
        if (paths := [path for path in absent if path in plan.data_files(name)])
        if _must_clean(audit, name)
    }
    wanted = sorted({path for paths in needs.values() for path in paths})
    with ThreadPoolExecutor(16) as pool:
        urls = [str(plan.downloads[path].url) for path in wanted]
        answers = dict(zip(wanted, pool.map(can_be_had, urls, map(Path, wanted)), strict=True))
    silent = {name: [path for path in paths if not answers[path]] for name, paths in needs.items()}
    return {name: paths for name, paths in silent.items() if paths}


def _must_clean(audit: Audit, study: str) -> bool:
    clean = layout.CLEAN.format(study=study)
    if Path(clean).is_file():
        return audit.fault(clean) is not None
    return any(map(audit.fault, audit.plan.study_targets(study)))
