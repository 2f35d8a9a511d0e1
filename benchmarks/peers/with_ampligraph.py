import ampligraph
import tensorflow as tf
from ampligraph.evaluation import mrr_score
from ampligraph.latent_features import ScoringBasedEmbeddingModel
from ampligraph.latent_features.regularizers import get as regularizer
from job import BATCH_SIZE, DIM, LEARNING_RATE, Job

job = Job()


class Clock(tf.keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        self.model.stop_training = job.epoch_ended()


# Its HolE is a scaled ComplEx. Beyond the classic regime, loss, negatives and penalty are those of its own results.
model = ScoringBasedEmbeddingModel(
    eta=1 if job.classic else 20, k=DIM // 2 if job.model in ("ComplEx", "HolE") else DIM, scoring_type=job.model
)
model.compile(
    optimizer=tf.keras.optimizers.legacy.Adagrad(LEARNING_RATE, initial_accumulator_value=1e-10),
    loss="nll" if job.classic else "multiclass_nll",
    entity_relation_regularizer=None if job.classic else regularizer("LP", {"p": 3, "lambda": 1e-4}),
)
# With Adagrad it adds 0 × the whole table to the loss, for the sake of GPUs. No option turns that off.
model.optimizer.gpu_workaround &= not job.patched
job.start()
model.fit(job.train.astype(str), batch_size=BATCH_SIZE, epochs=job.epochs, callbacks=[Clock()], verbose=False)
known = {"train": job.train.astype(str), "valid": job.valid.astype(str), "test": job.test.astype(str)}
job.report(
    ampligraph.__version__,
    lambda sample: mrr_score(model.evaluate(sample.astype(str), use_filter=known, verbose=False)),
)
