"""A running mean of the weights over the epochs, which cancels much of the noise that the last steps leave in them."""

from functools import partial

from ..backend import tf
from .parameters import Parameters
from .tables import filled, uncopied

AVERAGE_PREFIX, AVERAGED_EPOCHS = "average/", "averaged_epochs"
RECENCY = 5  # puts the mean a sixth of the run behind


def averaging(parameters: Parameters) -> tf.Operation:
    """Adds the present weights to the mean. The t-th have a weight of about t⁴ in it (Shamir and Zhang 2013).

    So the mean does not depend on how long the run is to be, and a run can be given more epochs.
    """
    count = tf.Variable(0.0, trainable=False, name=AVERAGED_EPOCHS)
    share = RECENCY / (count.assign_add(1.0) + RECENCY - 1)
    updates = []
    for name, shards in parameters.variables().items():
        for number, shard in enumerate(shards):
            with tf.device(shard.device):
                label = f"{AVERAGE_PREFIX}{name}/shard_{number}"
                mean = tf.Variable(partial(filled, shard.shape, 0.0), trainable=False, name=label)
                updates.append(mean.assign_add(share * (uncopied(shard) - mean), read_value=False))
    return tf.group(updates)
