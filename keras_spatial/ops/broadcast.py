"""Adding one map to every sample of a batch."""

from keras_spatial.common import Tensor


def add_to_batch(batch: Tensor, shared: Tensor) -> Tensor:
    return batch + shared
