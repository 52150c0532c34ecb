"""Which source and which targets each output is compared with."""

import unicodedata
from collections import defaultdict
from pathlib import Path, PurePosixPath

from tf_i2i.errors import UserError
from tf_i2i.files import PathLike, typed_path
from tf_i2i.media import list_pictures


class Pictures:
    """A picture file, or the pictures under a folder, with their names relative to it."""

    def __init__(self, root: PathLike) -> None:
        self.paths = list_pictures(root)
        self.root = typed_path(root)
        self.is_folder = self.root.is_dir()
        folder = self.root if self.is_folder else self.root.parent
        self.names = [path.relative_to(folder).as_posix() for path in self.paths]

    def __len__(self) -> int:
        return len(self.paths)


def pair_sources(outputs: Pictures, sources: Pictures) -> list[Path]:
    """Each output's source: the one file, or the picture of the same relative name in the folder."""
    if not sources.is_folder:
        return sources.paths * len(outputs)
    matches = _namesakes(outputs, sources)
    for path, found in zip(outputs.paths, matches, strict=True):
        if len(found) > 1:
            raise UserError(f"{path} could come from {found[0]} or from {found[1]}: rename one of them")
        if not found:
            others = matches.count([]) - 1
            more = f", nor have {others} more" if others else ""
            raise UserError(f"{path} has no source of the same name in {sources.root}{more}")
    return [found[0] for found in matches]


def pair_targets(outputs: Pictures, targets: Pictures) -> tuple[list[list[Path]], str]:
    """Each output's targets for SIFID, and the rule that chose them, in words."""
    if len(targets) == 1:
        return [targets.paths] * len(outputs), "each output with the one target"
    matches = _namesakes(outputs, targets)
    # A lone file that happens to share a name with a target is still meant for the whole folder.
    if outputs.is_folder and all(len(found) == 1 for found in matches):
        return matches, "each output with the target of the same name"
    shares = [targets.paths[index % len(targets) :: len(outputs)] for index in range(len(outputs))]
    return shares, "outputs with targets in sorted order, the shorter list repeated"


def _namesakes(outputs: Pictures, others: Pictures) -> list[list[Path]]:
    """For each output, the others whose name is its own, or else is so but for an extension."""
    by_name, by_stem = {}, defaultdict(list)
    for name, path in zip(others.names, others.paths, strict=True):
        by_name[_composed(name)] = [path]
        by_stem[_stem(name)].append(path)
    return [
        by_name.get(_composed(name)) or by_name.get(_stem(name)) or by_stem[_stem(name)]
        for name in outputs.names
    ]


def _composed(name: str) -> str:
    """macOS may store an accented letter as two characters."""
    return unicodedata.normalize("NFC", name)


def _stem(name: str) -> str:
    return _composed(str(PurePosixPath(name).with_suffix("")))
