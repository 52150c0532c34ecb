"""The rows of the table. A case takes a `Bench`, and returns our timing and the peer's if there is one."""

from collections.abc import Callable
from functools import partial

from benchmarks.timing.bench import TF_I2I, Bench
from benchmarks.timing.clock import Timing

Timings = list[Timing]
TRANSLATORS = (*TF_I2I, "translate", "--max_side=0"), ("-m", "benchmarks.peers.translate")
SIZES = {"256": (256, 256), "1024": (1024, 1024), "333x517": (333, 517)}


def training_step(preset: str, stage: int, bench: Bench) -> Timings:
    shared = {"config": bench.config(preset), "stage": stage, "batch_file": bench.new_folder() / "batch.npz"}
    pictures = {"a": bench.picture(300, 300, 0), "b": bench.picture(300, 300, 1)}
    return bench.calls(
        ("ours.training_step", shared | {"pictures": pictures}), ("peer.training_step", shared)
    )


def gatys_iteration(size: tuple[int, int], bench: Bench) -> Timings:
    shared = {
        "config": bench.config("gatys"),
        "photo": bench.picture(*size),
        "style": bench.picture(*size, 1),
    }
    return bench.calls(("ours.gatys_iteration", shared), ("peer.gatys_iteration", shared))


def translation(model: str, size: tuple[int, int], bench: Bench) -> Timings:
    shared = {"model": bench.model(model), "picture": bench.picture(*size)}
    return bench.calls(("ours.translation", shared), ("peer.translation", shared))


def folder_command(model: str, count: int, bench: Bench) -> Timings:
    flags = {"model": bench.model(model), "input": bench.pictures(count), "output": lambda folder: folder}
    return bench.commands(*TRANSLATORS, **flags)


def photo_command(model: str, size: tuple[int, int], bench: Bench) -> Timings:
    flags = {"input": bench.picture(*size), "output": lambda folder: folder / "out.jpg"}
    return bench.commands(*TRANSLATORS, repeats=2, model=bench.model(model), **flags)


def pair_scores(bench: Bench) -> Timings:
    files = {name: bench.picture(256, 256, n) for n, name in enumerate(("outputs", "sources", "targets"))}
    return bench.calls(("ours.scoring", files | {"metrics": "sifid,ssim,psnr"}))


def folder_scores(count: int, bench: Bench) -> Timings:
    folders = {"outputs": bench.pictures(count), "targets": bench.pictures(count, first=count)}
    return bench.commands([*TF_I2I, "evaluate"], metrics="fid,kid", **folders)


def export_command(model: str, format: str, name: str, bench: Bench) -> Timings:
    flags = {"model": bench.model(model), "format": format, "output": lambda folder: folder / name}
    return bench.commands([*TF_I2I, "export"], **flags)


def exported_translation(model: str, format: str, name: str, bench: Bench) -> Timings:
    folder, picture, output = bench.model(model), bench.picture(256, 256), bench.new_folder() / name
    bench.commands([*TF_I2I, "export"], model=folder, format=format, output=output)
    return bench.calls(
        ("ours.translation", {"model": output, "picture": picture}),
        ("peer.translation", {"model": folder, "picture": picture}),
    )


CASES: dict[str, Callable[[Bench], Timings]] = {
    "step/single_pair/first": partial(training_step, "single_pair", 0),
    "step/single_pair/last": partial(training_step, "single_pair", -1),
    "step/cyclegan": partial(training_step, "cyclegan", 0),
    "step/adalin": partial(training_step, "adalin", 0),
    "step/cyclegan_small": partial(training_step, "cyclegan_small", 0),
    "step/adalin_small": partial(training_step, "adalin_small", 0),
    **{
        f"translate/{model}/{name}": partial(translation, model, size)
        for model in ("single_pair", "cyclegan", "adalin", "chinese_painting")
        for name, size in SIZES.items()
    },
    "step/gatys": partial(gatys_iteration, (384, 512)),
    "translate/gatys_feedforward/512": partial(translation, "gatys_feedforward", (512, 512)),
    **{
        f"command/folder/{model}": partial(folder_command, model, 200)
        for model in ("single_pair", "cyclegan", "chinese_painting")
    },
    "command/photo/chinese_painting": partial(photo_command, "chinese_painting", (768, 1024)),
    "command/photo/cyclegan": partial(photo_command, "cyclegan", (384, 512)),
    "score/pair": pair_scores,
    "command/score/100": partial(folder_scores, 100),
    "command/export/saved_model": partial(export_command, "cyclegan", "saved_model", "served"),
    "command/export/tflite": partial(export_command, "cyclegan", "tflite", "model.tflite"),
    "command/export/keras": partial(export_command, "cyclegan", "keras", "model.keras"),
    **{
        f"exported/{model}/{format}": partial(exported_translation, model, format, name)
        for model in ("chinese_painting", "cyclegan")
        for format, name in (("saved_model", "served"), ("tflite", "model.tflite"))
    },
}
