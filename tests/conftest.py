import logging

import pytest
import wrapt
from hypothesis import settings

import tf_i2i  # noqa: F401  It turns oneDNN off, which has to happen before any test imports TensorFlow.

settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
# Each operation in a graph records its stack, which these wrappers make much deeper.
wrapt.register_post_import_hook(lambda tf: tf.debugging.disable_traceback_filtering(), "tensorflow")
wrapt.register_post_import_hook(lambda keras: keras.config.disable_traceback_filtering(), "keras")


@pytest.fixture(autouse=True)
def _notices_as_in_a_library():
    """The command line keeps the package's notices to itself once it has run in this process."""
    yield
    logger = logging.getLogger("tf_i2i")
    logger.handlers, logger.propagate = [], True


@pytest.fixture(scope="session")
def hub_inception():
    """Fetches the real Inception weights. Skips only if they are not cached and the hub does not answer."""
    import huggingface_hub as hub

    from tf_i2i.errors import UserError
    from tf_i2i.networks.inception import DEFAULT_WEIGHTS, Inception

    try:
        Inception()
    except UserError:
        try:
            hub.get_hf_file_metadata(hub.hf_hub_url(DEFAULT_WEIGHTS, "model.safetensors"))
        except Exception as error:
            pytest.skip(f"the model hub is unreachable: {error}")
        raise
