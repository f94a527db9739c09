"""Widen and deepen a compact road model to today's layout, without changing its answers.

Usage: python recipes/grow_road_model.py OLD.onnx NEW.onnx

New channels start at random and nothing reads them yet; new residual steps start near zero.
"""

import sys
from dataclasses import replace
from pathlib import Path

from rsgeo.models.file import read_model
from rsgeo.nets.factory import Network, load_network
from rsgeo.training.export import export_model
from rsgeo.training.roads.recipe import new_card

_FAINT = 0.02  # a batch norm's gain of exactly zero would never pass the ReLU after it


def main(old: Path, new: Path) -> None:
    model = read_model(old)
    card = replace(model.card, settings=new_card("compact", {}).settings)
    network, known = Network(card), load_network(model).state_dict()
    for name, tensor in network.state_dict().items():
        if name in known and tensor.ndim:
            tensor[: len(known[name])] = 0
            tensor[tuple(map(slice, known[name].shape))] = known[name]
        elif name.endswith(".1.weight"):
            tensor.fill_(_FAINT)
    export_model(network, card, new, samples=[])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
