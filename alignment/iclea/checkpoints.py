"""An encoder on disk, with its input features, so that it can be evaluated without the text model."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ...data.files import write_arrays
from ...errors import KgembedError, UsageError
from ..settings import IcleaSettings
from .inputs import Features

FORMAT = 1


@dataclass(frozen=True)
class Checkpoint:
    graphs: list[str]  # their fingerprints: a row of the features is an entity of these
    settings: IcleaSettings
    epoch: int
    features: Features
    weights: dict[str, np.ndarray]

    def save(self, path: Path) -> None:
        head = {"format": FORMAT, "graphs": self.graphs, "settings": asdict(self.settings), "epoch": self.epoch}
        weights = {f"weights/{name}": each for name, each in self.weights.items()}
        text = json.dumps(head, default=lambda number: number.item())  # a setting may be one of NumPy's
        write_arrays(path, {"head": text} | self.features._asdict() | weights)

    @classmethod
    def load(cls, path: Path, graphs: list[str]) -> "Checkpoint":
        if not path.is_file():
            raise UsageError(f"{path}: no such file; a checkpoint is one such as seed-0/epoch-4.npz")
        try:
            with np.load(path, allow_pickle=False) as arrays:
                head = json.loads(arrays["head"].item())
                if head["format"] != FORMAT:
                    raise KgembedError(f"{path} is of format {head['format']}, which needs a newer kgembed")
                if head["graphs"] != graphs:
                    raise KgembedError(f"{path} was trained on other graphs, or on these in the other order")
                weights = {name[8:]: arrays[name] for name in arrays if name.startswith("weights/")}
                features = Features(*(arrays[name] for name in Features._fields))
                return cls(graphs, IcleaSettings(**head["settings"]), head["epoch"], features, weights)
        except (ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            raise KgembedError(f"{path} is damaged, or is no checkpoint of ICLEA") from error
