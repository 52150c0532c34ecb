"""Writes a model for TF Serving, a phone or Keras, and checks the result against the model.

tf-i2i export --model=runs/zebra --format=saved_model --output=models/zebra
tf-i2i export --model=runs/painting --format=tflite --output=painting.tflite --size=480x640
tf-i2i export --model=runs/zebra --format=tflite --output=zebra.tflite --quantize=int8 --calibration=horses
tf-i2i export --model=runs/zebra --format=keras --output=zebra.keras
"""

from absl import flags as absl_flags

REQUIRED = {
    "model": "A run or model folder, or a built-in name.",
    "format": "saved_model, tflite or keras.",
    "output": "A .tflite or .keras file, which is replaced; or the folder of a SavedModel's versions.",
}
OPTIONAL = {
    "direction": "a2b or b2a. The default is a2b, or the model's only direction.",
    "size": "tflite: the height and width, as HxW. The default is 256x256.",
    "quantize": "tflite: none, float16, dynamic or int8. The default is none.",
    "calibration": "tflite: a folder of typical input pictures, which int8 needs.",
}


def define_flags(flag_values: absl_flags.FlagValues) -> None:
    for name, meaning in (REQUIRED | OPTIONAL).items():
        absl_flags.DEFINE_string(name, None, meaning, flag_values)
    absl_flags.DEFINE_bool("style_input", False, "tflite: take a style code as a second input.", flag_values)
    absl_flags.DEFINE_integer(
        "max_side",
        None,
        "saved_model: work at no more than this many pixels on the long side, and return each picture at its "
        "own size. 0 is full size; the default is the model's.",
        flag_values=flag_values,
    )


def run(flags: absl_flags.FlagValues) -> int:
    from tf_i2i.api import load

    options = {name: flags[name].value for name in (*OPTIONAL, "style_input", "max_side")}
    print(load(flags.model).export(flags.output, flags.format, **options))
    return 0
