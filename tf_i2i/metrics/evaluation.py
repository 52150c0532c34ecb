"""Scores files and folders, holding one picture at a time."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from json import dumps
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from tf_i2i.errors import UserError, suggestion
from tf_i2i.files import PathLike, atomic, typed_path
from tf_i2i.media import read_rgb
from tf_i2i.media.progress import progress_bar
from tf_i2i.metrics.cache import CachedFeatures
from tf_i2i.metrics.distances import Gaussian, fid, frechet_distance, kid
from tf_i2i.metrics.features import load_inception, patch_statistics
from tf_i2i.metrics.pixel import psnr, ssim
from tf_i2i.metrics.plan import Plan
from tf_i2i.metrics.protocol import METRICS
from tf_i2i.metrics.report import Report
from tf_i2i.networks.inception import DEFAULT_WEIGHTS, Inception

DIRECTIONS = ("a2b", "b2a")
SET_METRICS = {"fid": fid, "kid": kid}
PIXEL_METRICS = {"ssim": ssim, "psnr": psnr}

Translate = Callable[[np.ndarray], np.ndarray]


def evaluate(
    outputs: PathLike | None = None,
    sources: PathLike | None = None,
    targets: PathLike | None = None,
    metrics: str | Iterable[str] | None = None,
    model: Any = None,
    direction: str | None = None,
    weights: PathLike | None = None,
    json: PathLike | None = None,
    report: PathLike | None = None,
) -> dict[str, Any]:
    """Returns a number under each metric's name, and how they were computed under "protocol".

    Args:
        outputs: a translated picture or a folder of them. Give this or `model`.
        sources: what was translated; SSIM and PSNR compare with it. Folders are matched by relative name.
        targets: real pictures of the other domain; FID, KID and SIFID compare with them.
        metrics: any of fid, kid, sifid, ssim and psnr. By default, those that suit the pictures given.
        model: a translator, or its path or name, that makes the outputs from `sources`.
        direction: the way `model` translates: "a2b", unless it has only the other.
        weights: Inception v3 as a safetensors file or a hub name, in place of timm/inception_v3.tv_in1k.
        json: a file to write the result to.
        report: an HTML file to write the scores to, with sources and outputs side by side.
    """
    paths = {"outputs": outputs, "sources": sources, "targets": targets, "json": json, "report": report}
    for name, path in (paths | {"model": model, "weights": weights}).items():
        if path == "":  # As an unset shell variable gives; leaving that input out would change the scores.
            raise UserError(f"the path given as {name} is empty")
    if bool(outputs) == bool(model):
        raise UserError("give either outputs to score or a model to make them" + ", not both" * bool(model))
    if direction is not None and direction not in DIRECTIONS:
        raise UserError(f"unknown direction '{direction}': {suggestion(direction, DIRECTIONS)}")
    if direction and outputs:
        raise UserError("a direction is for a model to translate in, and outputs are already translated")
    plan = Plan(outputs, sources, targets, metrics)
    model_path = model if isinstance(model, str | os.PathLike) else None
    plan.check_results(
        [typed_path(path) for path in (json, report) if path],
        [path for path in (model_path, weights) if path],
    )
    if model_path:
        from tf_i2i.inference import load

        model = load(model_path)
        model.backend.checked_direction(direction)
    plan.check_pictures()
    networks = {
        name: load_inception(weights, stem_only=name == "sifid")
        for name in plan.metrics
        if name not in PIXEL_METRICS
    }
    direction = direction or min(getattr(model, "directions", DIRECTIONS))
    page = Report(len(plan.outputs)) if report else None
    translate = functools.partial(model.translate, direction=direction) if model else None
    result: dict[str, Any] = _scores(plan, networks, translate, page)
    result["protocol"] = _protocol(plan, networks, weights or DEFAULT_WEIGHTS)
    if model:
        result["protocol"] |= {"model": str(model_path or type(model).__name__), "direction": direction}
    if json:
        _write(json, dumps(result, indent=2, allow_nan=False) + "\n")
    if report and page:
        _write(report, page.render(result))
    return result


def _scores(
    plan: Plan, networks: dict[str, Inception], translate: Translate | None, page: Report | None
) -> dict[str, float]:
    network = networks.get("fid") or networks.get("kid")
    if not (network and plan.targets):
        return _picture_scores(plan, networks.get("sifid"), translate, page, None)
    with closing(CachedFeatures(network)) as outputs, closing(CachedFeatures(network)) as targets:
        scores = _picture_scores(plan, networks.get("sifid"), translate, page, outputs)
        for path in _progress(plan.targets.paths, "targets"):
            targets.append(read_rgb(path))
        scores |= {name: score(outputs, targets) for name, score in SET_METRICS.items() if plan.uses(name)}
    return {name: scores[name] for name in plan.metrics}


def _picture_scores(
    plan: Plan,
    stem: Inception | None,
    translate: Translate | None,
    page: Report | None,
    features: CachedFeatures | None,
) -> dict[str, float]:
    """The one pass over the outputs: returns the means of their scores, and fills `page` and `features`."""

    @functools.lru_cache(maxsize=64)
    def target_statistics(stem: Inception, path: Path) -> Gaussian:
        return patch_statistics(stem, read_rgb(path))

    totals = {name: 0.0 for name in plan.metrics if name not in SET_METRICS}
    for index in _progress(range(len(plan.outputs)), "outputs"):
        source = read_rgb(plan.source_paths[index]) if plan.source_paths else None
        output = (
            translate(source) if translate and source is not None else read_rgb(plan.outputs.paths[index])
        )
        scores = {}
        if stem:
            statistics = patch_statistics(stem, output)
            targets = (target_statistics(stem, path) for path in plan.target_paths[index])
            scores["sifid"] = fmean(frechet_distance(statistics, target) for target in targets)
        if source is not None:
            scores |= {
                name: score(source, output) for name, score in PIXEL_METRICS.items() if plan.uses(name)
            }
        if features is not None:
            features.append(output)
        if page:
            target = plan.target_paths[index][0] if plan.target_paths else None
            page.add(plan.outputs.names[index], source, output, target, scores)
        totals = {name: total + scores[name] for name, total in totals.items()}
    return {name: total / len(plan.outputs) for name, total in totals.items()}


def _protocol(plan: Plan, networks: dict[str, Inception], weights: PathLike) -> dict[str, Any]:
    protocol: dict[str, Any] = {}
    for name in plan.metrics:
        metric = METRICS[name]
        entry: dict[str, Any] = dict(metric.protocol)
        if name in networks:
            entry |= {"weights": os.fspath(weights), "weights_sha256": networks[name].digest}
        if name in SET_METRICS:
            compared = len(plan.targets or ())
        elif name in PIXEL_METRICS:
            compared = len(set(plan.source_paths))
        else:
            compared = len({path for paths in plan.target_paths for path in paths})
            entry["pairing"] = plan.target_pairing
        protocol[name] = entry | {"outputs": len(plan.outputs), metric.against: compared}
    return protocol


def _progress[Item](items: Sequence[Item], unit: str) -> Iterator[Item]:
    with progress_bar(unit, len(items)) as advance:
        for item in items:
            yield item
            advance()


def _write(path: PathLike, text: str) -> None:
    with atomic(typed_path(path).resolve()) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace")  # A file's name need not be valid UTF-8.
