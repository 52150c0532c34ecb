"""Which file goes where when a file or a folder is translated, and working through them."""

import logging
import os
import shutil
import tempfile
import unicodedata
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from tf_i2i.errors import UserError
from tf_i2i.files import PARTIAL_PREFIX, PathLike, check_writable, typed_path
from tf_i2i.media.checking import picture_size
from tf_i2i.media.folders import LITTER_FILES, existing, find_files, identity
from tf_i2i.media.formats import VIDEO_CONTAINERS, is_picture, is_video
from tf_i2i.media.progress import progress_bar
from tf_i2i.media.video import probe_video
from tf_i2i.media.writing import check_output

logger = logging.getLogger("tf_i2i")

Pair = tuple[Path, Path]


@dataclass(frozen=True)
class Job:
    pending: list[Pair]  # (source, destination); empty when there is nothing to do
    kept: list[Path]  # outputs that exist already
    is_folder: bool


@dataclass(frozen=True)
class JobResult:
    written: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    failed: dict[Path, str] = field(default_factory=dict)  # each source's one-line message


def plan_job(input: PathLike, output: PathLike, overwrite: bool = False) -> Job:
    """Pairs inputs with outputs, and refuses whatever would lose a file or fail later.

    Says which outputs are kept, and clears away the partial files of an earlier job that was killed.
    """
    source = existing(input)
    if not os.fspath(output):
        raise UserError("the output path is empty")
    target, is_folder = typed_path(output), source.is_dir()
    if ".." in target.parts:  # 'new/../photo.jpg' names no file until the folder 'new' is made
        target = target.resolve()
    if is_folder:
        pairs = _folder_pairs(source, target, overwrite)
    else:
        names_folder = os.fspath(output).endswith(("/", os.sep)) or (identity(target) and target.is_dir())
        pairs = [_file_pair(source, _output_name(target / source.name) if names_folder else target)]
    _refuse_overwriting_inputs(pairs)

    pending: list[Pair] = []
    kept: list[Path] = []
    for pair in pairs:
        if overwrite or identity(pair[1]) is None:
            pending.append(pair)
        else:
            kept.append(pair[1])
    if len(kept) == 1:
        logger.warning("kept %s, which exists already; --overwrite replaces it", kept[0])
    elif kept:
        logger.warning(
            "kept %d outputs that exist already in %s; --overwrite replaces them", len(kept), target
        )
    _remove_leftovers({destination for _, destination in pairs})
    return Job(pending, kept, is_folder)


def run_job(job: Job, convert: Callable[[Path, Path], None], at_once: int = 1) -> JobResult:
    """Calls `convert(source, destination)` for each pending file, in threads if several go `at_once`.

    In a folder, a file that fails is named and the rest go on. A single file's error is raised.
    """

    def attempt(pair: Pair) -> str | None:
        try:
            convert(*pair)
        except Exception as error:
            if not job.is_folder:
                raise
            return _failure(pair[0], error)
        return None

    result = JobResult(kept=list(job.kept))
    with progress_bar("files", len(job.pending)) as advance, ExitStack() as stack:
        threads = ThreadPoolExecutor(at_once)
        stack.callback(threads.shutdown, cancel_futures=True)
        failures = threads.map(attempt, job.pending) if at_once > 1 else map(attempt, job.pending)
        for (source, destination), failure in zip(job.pending, failures, strict=True):
            if failure:
                result.failed[source] = failure
                logger.error("%s", failure)
            else:
                result.written.append(destination)
            advance()
    return result


def _failure(source: Path, error: Exception) -> str:
    message = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    message = " ".join(message.splitlines())
    return message if str(source) in message else f"cannot translate {source}: {message}"


def _is_media(path: PathLike) -> bool:
    return is_picture(path) or is_video(path)


def _output_name(path: Path) -> Path:
    """A video in a container that browsers do not play gains '.mp4'; all other names stay."""
    unplayable = is_video(path) and path.suffix.lower() not in VIDEO_CONTAINERS
    return path.with_name(path.name + ".mp4") if unplayable else path


def _file_pair(source: Path, destination: Path) -> Pair:
    check_output(destination, video=is_video(source))
    if is_video(source):
        probe_video(source)
    else:
        picture_size(source)
    return source, destination


def _folder_pairs(folder: Path, target: Path, overwrite: bool) -> list[Pair]:
    if identity(folder) == identity(target):
        raise UserError(f"the output folder {target} is the input folder; inputs are never overwritten")
    if _is_media(target) and identity(target) is None:
        raise UserError(f"the input {folder} is a folder, so the output must be one too, not {target}")
    check_writable(target, folder=True)
    files = find_files(folder, lambda name: name.lower() not in LITTER_FILES, leave_out=target)
    sources = list(filter(_is_media, files))
    if not sources:
        raise UserError(f"there are no pictures or videos in {folder}")
    if others := [file for file in files if not _is_media(file)]:
        logger.info(
            "passing over %d of the files, such as %s: not a picture or a video", len(others), others[0]
        )
    pairs = [(source, _output_name(target / source.relative_to(folder))) for source in sources]
    for parent in {destination.parent for _, destination in pairs}:
        check_writable(parent, folder=True)
    _refuse_shared_outputs(pairs, target)

    # Where the folders nest, nothing tells an earlier result from an original of the same name.
    if overwrite and _nested(folder, target):
        for _, destination in pairs:
            if identity(destination):
                raise UserError(
                    f"will not overwrite {destination}: it may be an original, since one of the input and "
                    "output folders holds the other; delete it, or choose an output folder elsewhere"
                )
    return pairs


def _nested(first: Path, second: Path) -> bool:
    return any(
        identity(outer) in map(identity, inner.resolve().parents) and identity(outer)
        for outer, inner in ((first, second), (second, first))
    )


def _refuse_overwriting_inputs(pairs: list[Pair]) -> None:
    inputs = {identity(source): source for source, _ in pairs}
    for _, destination in pairs:
        if (found := identity(destination)) is None:
            continue
        if found in inputs:
            raise UserError(
                f"the output {destination} is the input {inputs[found]}, which is never overwritten"
            )
        if destination.is_dir():
            raise UserError(f"cannot write {destination}: it is a folder")


def _refuse_shared_outputs(pairs: list[Pair], target: Path) -> None:
    real = {parent: parent.resolve() for parent in {destination.parent for _, destination in pairs}}
    taken: dict[str, Pair] = {}
    for source, destination in pairs:
        place = real[destination.parent] / destination.name
        folded = unicodedata.normalize("NFC", str(place)).casefold()
        rival, rival_place = taken.setdefault(folded, (source, place))
        if rival != source and (place == rival_place or _disk_confuses(rival_place, place, target)):
            raise UserError(f"{rival} and {source} would share the output {destination}; rename one of them")


def _disk_confuses(first: Path, second: Path, target: Path) -> bool:
    """Whether the disk of `target` takes two paths that differ in letter case or accent coding for one."""
    nearest = next(place for place in (target, *target.absolute().parents) if place.exists())
    with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=nearest) as scratch:
        Path(scratch, *first.parts[1:]).mkdir(parents=True)
        return Path(scratch, *second.parts[1:]).exists()


def _remove_leftovers(destinations: set[Path]) -> None:
    """Spares what other commands may be writing in the same folders."""
    for parent in {destination.parent for destination in destinations}:
        for partial in list(parent.glob(PARTIAL_PREFIX + "*/*")):
            if parent / partial.name in destinations:
                shutil.rmtree(partial.parent, ignore_errors=True)
