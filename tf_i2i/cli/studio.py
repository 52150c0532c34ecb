"""Serves a page, to this computer only, that translates the pictures dropped on it. Ctrl-C ends it.

tf-i2i studio
tf-i2i studio --model=runs/zebra --model=runs/dogs --browser
"""

import signal
import webbrowser

from absl import flags as absl_flags


def define_flags(flag_values: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_multi_string(
        "model", [], "A model to offer before the built-in ones: whatever translate takes.", flag_values
    )
    absl_flags.DEFINE_integer(
        "port", 7860, "The port on 127.0.0.1; 0 takes a free one.", 0, 65535, flag_values
    )
    absl_flags.DEFINE_bool("browser", False, "Open the page in the default browser.", flag_values)


def run(flags: absl_flags.FlagValues) -> int:
    from tf_i2i.studio import serving

    # Closing the terminal or `kill` must also remove the uploads.
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    with serving(flags.model, flags.port) as (address, thread):
        try:
            print(address, flush=True)
            if flags.browser:
                webbrowser.open(address)
            while thread.is_alive():
                thread.join(1)  # Windows delivers Ctrl-C only between waits.
        except KeyboardInterrupt:
            return 0
    return 1
