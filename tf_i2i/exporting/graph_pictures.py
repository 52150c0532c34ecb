"""What `tf_i2i.media` does to a picture, in TensorFlow's own operators, for a server without Python."""

import tensorflow as tf

ORIENTATION_TAG = 0x0112
LONGEST_SEGMENT = 1 << 16
WEIGHT_BITS = 22
BMP_DEPTH_AT = 28


def decode(data: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """A file's first frame, upright: uint8 [H, W, 3], and its alpha [H, W, 1], or [H, W, 0] without one."""
    samples = tf.cond(
        tf.io.is_jpeg(data),
        # The default transform is a quick one, several grey levels from every other decoder's.
        lambda: _upright(tf.io.decode_jpeg(data, 3, dct_method="INTEGER_ACCURATE"), _orientation(data)),
        lambda: tf.io.decode_image(_without_odd_bitmaps(data), expand_animations=False),
    )
    colours = tf.where(tf.shape(samples)[2] < 3, 1, 3)
    rgb = tf.tile(samples[:, :, :colours], [1, 1, 3 // colours])
    alpha = samples[:, :, colours:]
    rgb = tf.where(tf.reduce_any(alpha == 0, 2, keepdims=True), tf.constant(255, tf.uint8), rgb)
    return tf.ensure_shape(rgb, [None, None, 3]), alpha


def fit_long_side(size: tf.Tensor, limit: int) -> tf.Tensor:
    sides = tf.cast(size, tf.float64)
    scale = tf.minimum(limit / tf.reduce_max(sides), 1) if limit else 1
    return tf.maximum(tf.cast(tf.round(sides * scale), tf.int32), 1)


def fit_area(size: tf.Tensor, limit: int) -> tf.Tensor:
    sides = tf.cast(size, tf.float64)
    scale = tf.minimum(tf.sqrt(limit / tf.reduce_prod(sides)), 1)
    return tf.maximum(tf.cast(sides * scale, tf.int32), 1)


def resize(pixels: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """Pillow's bicubic resize of uint8 [H, W, 3], to the bit.

    `tf.image.resize` rounds a few pixels the other way, and a generator amplifies that.
    """

    def across(pixels: tf.Tensor) -> tf.Tensor:
        return tf.transpose(_resize_rows(tf.transpose(pixels, [1, 0, 2]), size[1]), [1, 0, 2])

    def resized() -> tf.Tensor:
        # Each pass rounds, so their order matters. This is the order that Pillow 13 chooses.
        return tf.cond(
            lost[0] > tf.maximum(2 * lost[1], 0),
            lambda: across(_resize_rows(pixels, size[0])),
            lambda: _resize_rows(across(pixels), size[0]),
        )

    lost = tf.shape(pixels)[:2] - size
    return tf.ensure_shape(tf.cond(tf.reduce_all(lost == 0), lambda: pixels, resized), [None, None, 3])


def _resize_rows(pixels: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    rows = tf.shape(pixels)[0]
    step = tf.cast(rows, tf.float64) / tf.cast(count, tf.float64)
    width = tf.maximum(step, 1)
    centres = (tf.cast(tf.range(count), tf.float64)[:, None] + 0.5) * step
    places = tf.floor(centres - 2 * width + 0.5) + tf.range(tf.math.ceil(4 * width) + 1)
    gap = tf.abs(places + 0.5 - centres) / width
    weights = tf.where(gap < 1, (1.5 * gap - 2.5) * gap * gap + 1, -0.5 * (((gap - 5) * gap + 8) * gap - 4))
    places = tf.cast(places, tf.int32)
    weights *= tf.cast((gap < 2) & (places >= 0) & (places < rows), tf.float64)
    weights *= 2**WEIGHT_BITS / tf.reduce_sum(weights, 1, keepdims=True)
    whole = tf.cast(weights + 0.5 * tf.sign(weights), tf.int32)

    def add_tap(total: tf.Tensor, tap: tf.Tensor) -> tf.Tensor:
        taken = tf.gather(pixels, tf.clip_by_value(places[:, tap], 0, rows - 1))
        return total + tf.cast(taken, tf.int32) * whole[:, tap, None, None]

    half = tf.fill([count, tf.shape(pixels)[1], 3], 1 << WEIGHT_BITS - 1)
    total = tf.foldl(add_tap, tf.range(tf.shape(places)[1]), half, parallel_iterations=1)
    return tf.cast(tf.clip_by_value(tf.bitwise.right_shift(total, WEIGHT_BITS), 0, 255), tf.uint8)


def _without_odd_bitmaps(data: tf.Tensor) -> tf.Tensor:
    """TensorFlow ignores a BMP's palette and masks, and would return wrong colours."""
    header = tf.io.decode_raw([data], tf.uint8, fixed_length=BMP_DEPTH_AT + 1)[0]
    sound = (tf.strings.substr(data, 0, 2) != b"BM") | (header[BMP_DEPTH_AT] == 24)
    with tf.control_dependencies([tf.Assert(sound, ["a BMP must have 24 bits a pixel: send it as PNG"])]):
        return tf.identity(data)


def _orientation(jpeg: tf.Tensor) -> tf.Tensor:
    """EXIF's orientation, which TensorFlow's decoder ignores; 0 if there is none."""
    header = tf.strings.substr(jpeg, 0, 4 * LONGEST_SEGMENT) + b"Exif\0\0"
    tiff = tf.strings.split(header, b"Exif\0\0", maxsplit=1)[1]
    octets = tf.cast(tf.io.decode_raw([tiff], tf.uint8, fixed_length=LONGEST_SEGMENT)[0], tf.int32)
    high, low = tf.unstack(tf.where(octets[0] == ord("M"), [0, 1], [1, 0]))

    def short(place: tf.Tensor) -> tf.Tensor:
        place = tf.minimum(place, LONGEST_SEGMENT - 2)
        return tf.gather(octets, place + high) * 256 + tf.gather(octets, place + low)

    directory = short(4 + 2 * low)
    entries = directory + 2 + 12 * tf.range(short(directory))
    values = tf.where(short(entries) == ORIENTATION_TAG, short(entries + 8), 0)
    return tf.maximum(tf.reduce_max(values), 0)


def _upright(pixels: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    def among(*values: int) -> tf.Tensor:
        return tf.reduce_any(orientation == values)

    turned = tf.cond(among(5, 6, 7, 8), lambda: tf.transpose(pixels, [1, 0, 2]), lambda: pixels)
    return tf.reverse(turned, tf.where([among(3, 4, 7, 8), among(2, 3, 6, 7)])[:, 0])
