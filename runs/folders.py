"""Choosing a run's folder, so that no run overwrites, shares or silently continues another."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..data.model_files import CHECKPOINT, EVENTS, HISTORY, LOCK, NAMES, RUN, SAVED_MODELS, TRIPLES, default_paths
from ..errors import UsageError


@contextmanager
def new_run_folder(wanted: Path | None, name: str) -> Iterator[Path]:
    """Claim `wanted`, or the first free one of saved_models/name, name-2, ..."""
    for folder in [wanted] if wanted else default_paths(name):
        existed = folder.exists()
        if _is_free(folder) and (lock := _try_lock(folder)):
            if _is_free(folder):  # still, now that no other run can start in it
                break
            lock.release()
    else:
        raise UsageError(
            f"{wanted} is in use: name a new or empty folder, continue with --resume, or evaluate with -t 0"
        )
    with _holding(lock, folder, existed):
        yield folder


@contextmanager
def resumed_run_folder(folder: Path) -> Iterator[Path]:
    """Claim the folder of an earlier run, which may have been killed before it wrote anything."""
    if folder.exists() and not (folder / RUN).is_file() and not _is_free(folder, apart_from=(NAMES, TRIPLES)):
        raise UsageError(f"{folder} holds no run to resume: it has no {RUN}")
    existed, lock = folder.exists(), _try_lock(folder)
    if not lock:
        raise UsageError(f"{folder} is in use: another run is writing to it")
    with _holding(lock, folder, existed):
        yield folder


def latest_run_folder(name: str) -> Path:
    """Of saved_models/name, name-2, ..., the one whose run started last."""
    pattern = rf"{re.escape(name)}(-\d+)?"
    runs = [run for run in SAVED_MODELS.glob(f"*/{RUN}") if re.fullmatch(pattern, run.parent.name)]
    return max(runs, key=lambda run: run.stat().st_mtime_ns).parent if runs else SAVED_MODELS / name


@contextmanager
def _holding(lock: FileLock, folder: Path, existed: bool) -> Iterator[None]:
    """A run that fails before its first checkpoint leaves nothing behind."""
    try:
        yield
    except Exception:
        if not (folder / CHECKPOINT).exists():
            _clear(folder, remove=not existed)
        raise
    finally:
        lock.release()


def _is_free(folder: Path, apart_from: tuple[str, ...] = ()) -> bool:
    ours = {LOCK, *apart_from, *(f".{name}.partial" for name in (NAMES, TRIPLES, RUN))}
    return not folder.exists() or (folder.is_dir() and all(file.name in ours for file in folder.iterdir()))


def _try_lock(folder: Path) -> FileLock | None:
    """The system releases this lock however the process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        return None
    return lock


def _clear(folder: Path, remove: bool) -> None:
    shutil.rmtree(folder / EVENTS, ignore_errors=True)
    for name in (RUN, NAMES, TRIPLES, HISTORY, LOCK):
        (folder / name).unlink(missing_ok=True)
    if remove and not any(folder.iterdir()):
        folder.rmdir()
