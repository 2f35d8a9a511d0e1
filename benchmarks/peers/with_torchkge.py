import numpy as np
import torch
import torchkge
from job import BATCH_SIZE, DIM, LEARNING_RATE, Job
from torchkge import models
from torchkge.evaluation import LinkPredictionEvaluator
from torchkge.sampling import BernoulliNegativeSampler, UniformNegativeSampler
from torchkge.utils import DataLoader, LogisticLoss

job = Job()


def as_graph(triples, **known):
    columns = dict(zip(("heads", "relations", "tails"), torch.as_tensor(triples).T, strict=True))
    entities, relations = ({each: each for each in range(count)} for count in (job.entity_count, job.relation_count))
    return torchkge.KnowledgeGraph(kg=columns, ent2ix=entities, rel2ix=relations, **known)


whole = as_graph(np.concatenate([job.train, job.valid, job.test]))
known = {name: getattr(whole, name) for name in ("dict_of_heads", "dict_of_tails", "dict_of_rels")}
train = as_graph(np.random.default_rng(0).permutation(job.train), **known)
dim = DIM // 2 if job.model == "ComplEx" else DIM
model = getattr(models, f"{job.model}Model")(dim, job.entity_count, job.relation_count)
# The loop of its tutorial.
sampler = UniformNegativeSampler(train) if job.classic else BernoulliNegativeSampler(train, n_neg=10)
optimizer, criterion = torch.optim.Adagrad(model.parameters(), LEARNING_RATE), LogisticLoss()
job.start()
while True:
    for heads, tails, relations in DataLoader(train, batch_size=BATCH_SIZE):
        optimizer.zero_grad()
        criterion(*model(heads, tails, relations, *sampler.corrupt_batch(heads, tails, relations))).backward()
        optimizer.step()
    if job.epoch_ended():
        break


def rank(sample):
    evaluator = LinkPredictionEvaluator(model, as_graph(sample, **known))
    with torch.no_grad():
        evaluator.evaluate(b_size=8, verbose=False)
    return evaluator.mrr()[1]


job.report(torchkge.__version__, rank)
