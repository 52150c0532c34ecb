"""Turns a generator of the original PyTorch CycleGAN into a model. No code from the file is run.

tf-i2i import --checkpoint=latest_net_G_A.pth --output=models/zebra
"""

from absl import flags as absl_flags

FLAGS = {
    "checkpoint": "A ResNet generator's .pth file, as pytorch-CycleGAN-and-pix2pix saves it.",
    "output": "The model folder to write. It must be new or empty.",
}
REQUIRED = tuple(FLAGS)


def define_flags(flag_values: absl_flags.FlagValues) -> None:
    for name, meaning in FLAGS.items():
        absl_flags.DEFINE_string(name, None, meaning, flag_values)


def run(flags: absl_flags.FlagValues) -> int:
    from tf_i2i.models.torch_import import import_checkpoint

    import_checkpoint(flags.checkpoint, flags.output)
    print(flags.output)
    return 0
