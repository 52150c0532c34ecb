"""Learns a translator from two pictures or two folders. The same command, or --run_dir alone, resumes.

tf-i2i train --a=horse.jpg --b=zebra.jpg --run_dir=runs/zebra
tf-i2i train --config=cyclegan_small --data=horse2zebra --run_dir=runs/herd
"""

import logging
import os
import sys

from absl import flags as absl_flags

from tf_i2i.cli.process import prepare_training

TEXT_FLAGS = {
    "config": "A preset or a YAML file. By default the run's own config, or single_pair for a new run.",
    "a": "Domain A: a picture or a folder, as the method needs.",
    "b": "Domain B: a picture or a folder, as the method needs.",
    "data": "A folder with trainA and trainB, and for validation testA and testB.",
    "run_dir": "The folder for the config, the log, samples, checkpoints and the model.",
}
NUMBER_FLAGS = {
    "steps": "The run's total; stages and the learning rate's decay scale with it. Raise it to extend a run.",
    "seed": "Fixes the first weights, the data order and every random draw.",
}


def define_flags(flag_values: absl_flags.FlagValues) -> None:
    for name, meaning in TEXT_FLAGS.items():
        absl_flags.DEFINE_string(name, None, meaning, flag_values=flag_values)
    for name, meaning in NUMBER_FLAGS.items():
        absl_flags.DEFINE_integer(name, None, meaning, flag_values=flag_values)
    absl_flags.DEFINE_multi_string("set", [], "Changes one setting: section.key=value", flag_values)
    absl_flags.DEFINE_bool("dry_run", False, "Check everything, print the config and stop.", flag_values)


def run(flags: absl_flags.FlagValues) -> int:
    from tf_i2i.training import WorkerLost, run_training

    settings = {name: flags[name].value for name in TEXT_FLAGS | NUMBER_FLAGS}
    try:
        run_training(**settings, overrides=flags.set, dry_run=flags.dry_run, before_start=prepare_training)
    except WorkerLost as loss:
        logging.getLogger("tf_i2i").warning("%s; starting again, to resume when it is back", loss)
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    return 0
