"""Whether a run can have the tutors that its config asks for."""

import logging

from tf_i2i.config import Config, TrainingConfig, flatten
from tf_i2i.config.common import VGG_WEIGHTS
from tf_i2i.errors import UserError
from tf_i2i.networks.vgg_weights import load_vgg_weights
from tf_i2i.training.settings import changed, has_tutors

logger = logging.getLogger("tf_i2i")


def settle_tutors(config: TrainingConfig, begun: Config | None, optional: bool) -> TrainingConfig:
    """A preset must train offline too: a new run that cannot reach the hub does without, from then on.

    `begun` is the config of the run that is being resumed. Tutors are not `optional` if the user
    has asked for them, or among several workers, which must all decide alike.
    """
    if not has_tutors(config):
        return config
    if begun and not has_tutors(begun):
        if not optional:
            raise UserError("this run began without tutors: resume it with --set=tutor.a=0 --set=tutor.b=0")
        logger.warning("This run began without tutors, and goes on without")
    else:
        weights = flatten(config.model_dump())["tutor.weights"]
        try:
            load_vgg_weights(weights)
            return config
        except UserError as problem:
            if begun or not optional or weights != VGG_WEIGHTS:
                raise
            logger.warning(
                "Training without tutors, which takes far more --steps to look as good: %s", problem
            )
    return changed(config, {"tutor.a": 0, "tutor.b": 0})
