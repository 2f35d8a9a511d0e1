import pykeen
import torch
from job import BATCH_SIZE, DIM, LEARNING_RATE, Job
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import model_resolver
from pykeen.regularizers import LpRegularizer
from pykeen.training import LCWATrainingLoop, SLCWATrainingLoop
from pykeen.training.callbacks import TrainingCallback
from pykeen.triples import CoreTriplesFactory
from pykeen.utils import resolve_device

job = Job()


class Clock(TrainingCallback):
    def post_epoch(self, epoch, epoch_loss, **_):
        self.training_loop._should_stop = job.epoch_ended()


triples = CoreTriplesFactory(
    torch.as_tensor(job.train), job.entity_count, job.relation_count, create_inverse_triples=not job.classic
)
options = {"embedding_dim": DIM // 2 if job.model == "ComplEx" else DIM, "random_seed": 0}
if job.classic:
    options |= {"loss": "softplus"} | ({"regularizer": None} if job.model in ("ComplEx", "DistMult") else {})
else:  # 1-N with cross-entropy and small initial vectors, which is what wins with ComplEx in its benchmarking study
    small = {"std": 0.001}
    options |= {"loss": "crossentropy", "entity_initializer": lambda x: torch.nn.init.normal_(x, **small)}
    options |= {"relation_initializer": options["entity_initializer"], "regularizer": LpRegularizer}
    options |= {"regularizer_kwargs": {"weight": 0.01, "p": 3, "normalize": True}}
model = model_resolver.make(job.model, triples_factory=triples, **options).to(resolve_device())
loop = (SLCWATrainingLoop if job.classic else LCWATrainingLoop)(
    model=model,
    triples_factory=triples,
    optimizer=torch.optim.Adagrad(model.get_grad_params(), LEARNING_RATE),
    automatic_memory_optimization=False,
)
job.start()
loop.train(triples, job.epochs, batch_size=BATCH_SIZE if job.classic else 1024, callbacks=Clock(), use_tqdm=False)


def rank(sample):
    known = [torch.as_tensor(split) for split in (job.train, job.valid, job.test)]
    batch_size = 1 if job.model == "ConvE" else 32  # it runs ConvE on every entity for each subject query
    results = RankBasedEvaluator().evaluate(
        model, torch.as_tensor(sample), batch_size, additional_filter_triples=known, use_tqdm=False
    )
    return results.get_metric("mrr")


job.report(pykeen.get_version(), rank)
