"""Unpaired image-to-image translation.

Usage: tf-i2i COMMAND [--flag=value]...     (tf-i2i COMMAND --help lists a command's flags)

  train      learn a translator from two pictures or two folders
  translate  apply a model to a picture, a folder or a video
  evaluate   score translations
  export     write a model for TF Serving, a phone or Keras
  import     convert a PyTorch CycleGAN generator
  studio     translate pictures in a web page
  list       show the built-in models and the presets
"""

import importlib
import logging
import os
import sys
from collections.abc import Sequence

from absl import flags

from tf_i2i.cli.process import prepare_process
from tf_i2i.errors import UserError, suggestion

MODULES = {
    "train": "train",
    "translate": "translate",
    "evaluate": "evaluate",
    "export": "export",
    "import": "import_checkpoint",
    "studio": "studio",
    "list": "listing",
}
HELP = {"--help", "-h", "--helpfull", "--helpshort"}


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        status = _run(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # As under `| head`. Python flushes once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except UserError as error:
        print("error:", " ".join(str(error).splitlines()), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 1


def _run(arguments: list[str]) -> int:
    if not arguments or arguments[0] in HELP:
        print(__doc__)
        return 0
    name = arguments[0]
    if name not in MODULES:
        raise UserError(f"unknown command '{name}'; {suggestion(name, MODULES)}")
    command = importlib.import_module(f"tf_i2i.cli.{MODULES[name]}")
    values = flags.FlagValues()
    command.define_flags(values)
    if HELP.intersection(arguments):
        print(
            command.__doc__,
            values.get_help(include_special_flags=False).partition("\n  ")[2].join(["  ", ""]),
            sep="\n",
        )
        return 0
    _parse(values, arguments)
    if missing := [f"--{flag}" for flag in getattr(command, "REQUIRED", ()) if not values[flag].value]:
        raise UserError(f"{name} needs {' and '.join(missing)}")
    prepare_process()
    notices = logging.getLogger("tf_i2i")
    notices.handlers, notices.propagate = [_Notices()], False
    notices.setLevel(logging.INFO)
    return command.run(values)


def _parse(values: flags.FlagValues, arguments: list[str]) -> None:
    try:
        _, *stray = values(arguments)
    except flags.UnrecognizedFlagError as error:
        known = (f"--{name}" for name in values)
        raise UserError(
            f"unknown flag --{error.flagname}; {suggestion(f'--{error.flagname}', known)}"
        ) from error
    except flags.Error as error:
        raise UserError(str(error)) from error
    if stray:
        raise UserError(f"unexpected argument '{stray[0]}'; write --flag=value, and quote paths with spaces")


class _Notices(logging.Handler):
    """Looks up stderr each time, because a progress bar replaces it to print above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)
