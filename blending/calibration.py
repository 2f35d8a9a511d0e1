"""A blend's probabilities. Each part is fitted as a model's is, but not before it is needed, since that is slow."""

import json
from functools import cache
from typing import Any

import numpy as np

from ..prediction.calibration import fit_part, plain, read_part
from ..prediction.candidates import SLOT_NAMES
from ..prediction.fitting import Curve, Regression
from ..prediction.new_facts import FactCalibration
from ..prediction.predictor import Predictor
from ..progress import log
from ..rules.mining.cache import Cache


class LazyCalibration:
    def __init__(self, predictor: Predictor, stored: Cache, key: str) -> None:
        self._predictor, self._stored, self._key = predictor, stored, key
        self._part = cache(self._fitted)

    def curve(self, slot: int) -> Curve:
        return self._part(SLOT_NAMES[slot])

    @property
    def triples(self) -> Regression | None:
        return self._part("triples")

    @property
    def new_facts(self) -> FactCalibration | None:
        return self._part("new_facts")

    def _fitted(self, name: str) -> Any:
        predictor, count = self._predictor, len(self._predictor.graph.relations)
        # In a list, since a part that could not be fitted is None too
        found = self._stored.read(name, self._key, lambda it: [read_part(name, json.loads(str(it["json"])), count)])
        if found:
            return found[0]
        log.info("Fitting the probabilities of %s on valid", name.replace("_", " ").removesuffix("s") + "s")
        part = fit_part(name, predictor, predictor.facts.unlearned_valid, np.random.default_rng(0))
        self._stored.write(name, self._key, {"json": json.dumps(plain(part))})
        return part
