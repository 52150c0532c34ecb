"""An evaluation's pictures, metrics and result files, checked before any work starts."""

import logging
from collections.abc import Iterable
from pathlib import Path

from tf_i2i.errors import UserError, suggestion
from tf_i2i.files import PathLike, check_writable, typed_path
from tf_i2i.media import check_pictures
from tf_i2i.media.folders import identity
from tf_i2i.metrics.features import SIFID_MINIMUM_SIDE
from tf_i2i.metrics.pairing import Pictures, pair_sources, pair_targets
from tf_i2i.metrics.pixel import SSIM_WINDOW, check_same_size
from tf_i2i.metrics.protocol import METRICS
from tf_i2i.metrics.tiles import check_sides

logger = logging.getLogger("tf_i2i")


class Plan:
    """What to score. Without `outputs` a model makes them, and the sources stand in for them here."""

    def __init__(
        self,
        outputs: PathLike | None,
        sources: PathLike | None,
        targets: PathLike | None,
        metrics: str | Iterable[str] | None,
    ) -> None:
        names = _metric_names(metrics)
        self.sources = Pictures(sources) if sources else None
        self.targets = Pictures(targets) if targets else None
        if outputs:
            self.outputs = Pictures(outputs)
        elif self.sources:
            self.outputs = self.sources
        else:
            raise UserError("a model needs sources to translate")
        self.metrics = names or self._default_metrics()
        self._check_metrics()
        self.source_paths = pair_sources(self.outputs, self.sources) if self.sources else []
        self.target_paths: list[list[Path]] = []
        self.target_pairing = ""
        if self.targets and "sifid" in self.metrics:
            self.target_paths, self.target_pairing = pair_targets(self.outputs, self.targets)

    def uses(self, *metrics: str) -> bool:
        return any(name in self.metrics for name in metrics)

    def check_results(self, results: list[Path], other_inputs: Iterable[PathLike]) -> None:
        """Refuses result files that cannot be written, or that would replace an input or each other."""
        if len({path.resolve() for path in results}) < len(results):
            raise UserError(f"the JSON and the report cannot both be written to {results[0]}")
        inputs = self._paths(self.outputs, self.sources, self.targets)
        for other in (typed_path(other) for other in other_inputs):
            # Earlier results may lie in a run folder, and no model is made of such files.
            inputs += [other, *(path for path in other.rglob("*") if path.suffix not in (".json", ".html"))]
        for result in results:
            if identity(result) and not (result.is_file() or result.is_dir()):
                raise UserError(f"cannot write {result}: it is not a regular file")
            real = result.resolve()  # Where it will be written: 'new/../photo.jpg' names no file yet.
            check_writable(real)
            if (existing := identity(real)) and existing in map(identity, inputs):
                raise UserError(f"cannot write {result}: it is one of the inputs")

    def check_pictures(self) -> None:
        """Refuses unreadable pictures, all in one message, and sizes that a metric cannot score."""
        paths = list(dict.fromkeys([*self._paths(self.outputs, self.targets), *self.source_paths]))
        sizes = dict(zip(paths, check_pictures(paths), strict=True))
        for path, targets in zip(self.outputs.paths, self.target_paths, strict=False):
            for picture in (path, *targets):
                check_sides(sizes[picture], SIFID_MINIMUM_SIDE, "SIFID", picture)
        for path, source in zip(self.outputs.paths, self.source_paths, strict=False):
            if self.uses("ssim", "psnr"):
                check_same_size(sizes[path], sizes[source], f"{path} and {source}")
            if self.uses("ssim"):
                check_sides(sizes[path], SSIM_WINDOW, "SSIM", path)
        unused = len(self.sources or ()) - len(set(self.source_paths))
        if unused and self.outputs.is_folder:
            logger.warning("Sources without an output are not scored: %d", unused)

    def _default_metrics(self) -> list[str]:
        if not (self.sources or self.targets):
            raise UserError("nothing to compare with: give targets (FID, KID, SIFID) or sources (SSIM, PSNR)")
        to_targets = ["fid", "kid"] if self._has_two_sets() else ["sifid"]
        return (to_targets if self.targets else []) + (["ssim", "psnr"] if self.sources else [])

    def _check_metrics(self) -> None:
        for name in self.metrics:
            against = METRICS[name].against
            if getattr(self, against) is None:
                raise UserError(f"{name} compares the outputs with {against}, and none were given")
            if name in ("fid", "kid") and not self._has_two_sets():
                raise UserError(f"{name} needs at least 2 outputs and 2 targets; for one picture use sifid")

    def _has_two_sets(self) -> bool:
        return min(len(self.outputs), len(self.targets or ())) >= 2

    @staticmethod
    def _paths(*groups: Pictures | None) -> list[Path]:
        return [path for group in groups if group for path in group.paths]


def _metric_names(metrics: str | Iterable[str] | None) -> list[str]:
    """The distinct names in a list, or in a string such as "FID, kid"."""
    text = metrics if isinstance(metrics, str) else ",".join(metrics or ())
    names = list(dict.fromkeys(text.lower().replace(",", " ").split()))
    for name in names:
        if name not in METRICS:
            raise UserError(f"unknown metric '{name}': {suggestion(name, METRICS)}")
    return names
