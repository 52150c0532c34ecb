"""Applies a model to a picture, an animation, a video or a folder of them.

tf-i2i translate --model=runs/painting --input=photo.jpg --output=painting.png
tf-i2i translate --model=runs/zebra --input=horses --output=zebras
tf-i2i translate --model=runs/dogs --input=cat.jpg --output=dog.png --style=husky.jpg
tf-i2i translate --model=runs/dogs --input=cat.jpg --output=dogs.png --sheet=8
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from absl import flags as absl_flags

if TYPE_CHECKING:
    from tf_i2i.inference import Progress

REQUIRED = {
    "model": "A run or model folder, a built-in name, a .tflite file, a SavedModel folder or a Gatys preset.",
    "input": "A picture, a video or a folder.",
    "output": "The file to write, in the format that its name says; a folder for a folder.",
}
NUMBERS = {
    "max_side": "Work at no more than this many pixels on the long side, and return the input's size. "
    "0 is full size; the default is the model's.",
    "tile": "Work in tiles of at most this many pixels; 0 forbids tiles. The result is the same, and by "
    "default the picture's size decides.",
    "sheet": "Write a sheet of this many styles: seeds from --style_seed on, or steps between two styles.",
}


def define_flags(flag_values: absl_flags.FlagValues) -> None:
    for name, meaning in REQUIRED.items():
        absl_flags.DEFINE_string(name, None, meaning, flag_values)
    for name, meaning in NUMBERS.items():
        absl_flags.DEFINE_integer(name, None, meaning, flag_values=flag_values)
    absl_flags.DEFINE_enum("direction", None, ["a2b", "b2a"], "The way to translate.", flag_values)
    absl_flags.DEFINE_multi_string("style", None, "A picture to take the style from.", flag_values)
    absl_flags.DEFINE_multi_integer("style_seed", None, "Draws a style, repeatably.", flag_values=flag_values)
    absl_flags.DEFINE_list(
        "style_weights",
        None,
        "Blends styles: a weight for each --style, then each --style_seed.",
        flag_values,
    )
    absl_flags.DEFINE_multi_string("set", [], "A config setting, as section.key=value.", flag_values)
    absl_flags.DEFINE_bool("overwrite", False, "Replace outputs that exist. Inputs never are.", flag_values)


def run(flags: absl_flags.FlagValues) -> int:
    from tf_i2i.inference import load

    translator = load(flags.model, flags.set)
    names = "overwrite", "direction", "style", "style_seed", "style_weights", *NUMBERS
    with _progress_bar() as progress:
        options: dict[str, Any] = {name: flags[name].value for name in names}
        result = translator.translate_files(flags.input, flags.output, progress=progress, **options)
    written, kept, failed = len(result.written), len(result.kept), len(result.failed)
    if written + kept + failed > 1:
        print(f"{flags.output}: {written} written, {kept} kept, {failed} failed")
    elif written:
        print(result.written[0])
    return 1 if result.failed else 0


@contextmanager
def _progress_bar() -> Iterator[Callable[[Progress], None]]:
    """One picture's bar, which shows on a terminal from its first report until its last."""
    import rich.progress

    from tf_i2i.media.progress import console

    columns = rich.progress.BarColumn(), rich.progress.TimeRemainingColumn(), "{task.description}"
    bar = rich.progress.Progress(
        *columns, console=console(), transient=True, redirect_stdout=False, disable=not console().is_terminal
    )
    task = bar.add_task("")

    def show(progress: Progress) -> None:
        if progress.done < bar.tasks[0].completed or bar.finished:
            bar.reset(task)
        bar.update(task, completed=progress.done, total=progress.total, description=progress.note)
        if not bar.disable:
            bar.stop() if bar.finished else bar.start()

    try:
        yield show
    finally:
        if not bar.disable:
            bar.stop()
