"""Training in TensorFlow so that a run repeats exactly."""

from contextlib import suppress
from typing import Any


def seeded_keras(seed: int) -> Any:
    """Keras, freshly seeded and on one thread: the number of threads changes the rounding."""
    import keras
    import tensorflow as tf

    with suppress(RuntimeError):  # too late, if other code in this process has used TensorFlow
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
    keras.backend.clear_session()
    keras.utils.set_random_seed(seed)
    return keras
