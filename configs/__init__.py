"""The presets, installed as `tf_i2i.presets`."""
