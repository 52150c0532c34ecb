"""Scores translated pictures, or a model on the pictures it translates.

FID, KID and SIFID compare the outputs with --targets; SSIM and PSNR compare them with --sources.

    tf-i2i evaluate --outputs=zebra.png --sources=horse.jpg --targets=zebra.jpg
    tf-i2i evaluate --model=runs/zebra --sources=testA --targets=testB --report=report.html
"""

from absl import flags as absl_flags

FLAGS = {
    "outputs": "A translated picture, or a folder of them. Give this or --model.",
    "model": "A model that makes the outputs from --sources, without saving them.",
    "sources": "The picture or folder that was translated. Folders are matched by name, ignoring extensions.",
    "targets": "A real picture of the other domain, or a folder of them.",
    "metrics": "Any of fid,kid,sifid,ssim,psnr. By default ssim,psnr with --sources; with --targets, "
    "fid,kid for folders and sifid for one picture.",
    "weights": "Inception v3 as a .safetensors file or a hub name, in place of timm/inception_v3.tv_in1k.",
    "json": "A file to write the scores and their protocol to.",
    "report": "An HTML file to write, with sources, outputs and scores side by side.",
}


def define_flags(flag_values: absl_flags.FlagValues) -> None:
    for name, meaning in FLAGS.items():
        absl_flags.DEFINE_string(name, None, meaning, flag_values=flag_values)
    absl_flags.DEFINE_enum("direction", None, ["a2b", "b2a"], "The way --model translates.", flag_values)


def run(flags: absl_flags.FlagValues) -> int:
    from tf_i2i.metrics import evaluate
    from tf_i2i.metrics.report import score_table

    print(score_table(evaluate(direction=flags.direction, **{name: flags[name].value for name in FLAGS})))
    return 0
