"""Reading and rewriting an ONNX graph with nothing but its protobuf classes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from rsgeo.arrays import Array

# ONNX's numbers for the types of tensors.
_DTYPES = {1: "float32", 2: "uint8", 3: "int8", 6: "int32", 7: "int64", 10: "float16"}
_TYPE_NUMBERS = {name: number for number, name in _DTYPES.items()}


class Editor:
    """Walks `nodes`, the graph's own, while the rewritten ones gather in `written`."""

    def __init__(self, graph: Any) -> None:
        self.graph, self.nodes, self.written = graph, list(graph.node), list[Any]()
        self.makers = {name: node for node in self.nodes for name in node.output}
        self._stored = {tensor.name: tensor for tensor in graph.initializer}
        self._readers = defaultdict(list)
        for node in self.nodes:
            for name in node.input:
                self._readers[name].append(node)

    def only_reader(self, name: str, kind: str) -> Any | None:
        readers = self._readers[name]
        return readers[0] if len(readers) == 1 and readers[0].op_type == kind else None

    def is_constant(self, name: str) -> bool:
        node = self.makers.get(name)
        if node is None:
            return name in self._stored
        if node.op_type == "Squeeze":
            return self.is_constant(node.input[0])
        return node.op_type in ("Cast", "Mul", "Transpose") and all(
            map(self.is_constant, node.input)
        )

    def constant(self, name: str) -> Array:
        """A stored tensor, after the nodes that widen, scale and turn it."""
        if tensor := self._stored.get(name):
            return np.frombuffer(tensor.raw_data, _DTYPES[tensor.data_type]).reshape(tensor.dims)
        node = self.makers[name]
        if node.op_type == "Squeeze":  # of a 1 by 1 kernel
            return self.constant(node.input[0]).squeeze()
        first, *others = map(self.constant, node.input)
        if node.op_type == "Transpose":
            return first.transpose(self.attribute(node, "perm").ints)
        if node.op_type == "Cast":
            return first.astype(_DTYPES[self.attribute(node, "to").i])
        return first * others[0]

    @staticmethod
    def attribute(node: Any, name: str) -> Any:
        return next(each for each in node.attribute if each.name == name)

    def write(
        self,
        kind: str,
        inputs: Sequence[str | Array | np.generic],
        output: str,
        *,
        domain: str = "",
        attributes_of: Any = None,
    ) -> str:
        """Add a node. Inputs that are not names are stored as constants."""
        names = []
        for number, each in enumerate(inputs):
            names.append(each if isinstance(each, str) else f"{output}.{number}")
            if not isinstance(each, str):
                self.graph.initializer.add(
                    name=names[-1],
                    dims=each.shape,
                    data_type=_TYPE_NUMBERS[each.dtype.name],
                    raw_data=each.tobytes(),
                )
        attributes = attributes_of.attribute if attributes_of else ()
        self.written.append(
            type(self.nodes[0])(
                op_type=kind, input=names, output=[output], domain=domain, attribute=attributes
            )
        )
        return output

    def replace_nodes(self) -> None:
        del self.graph.node[:]
        self.graph.node.extend(self.written)


def drop_unused(graph: Any, *, tensors_too: bool = True) -> None:
    needed = {output.name for output in graph.output}
    for position, node in reversed(list(enumerate(graph.node))):
        if needed.intersection(node.output):
            needed.update(node.input)
        else:
            del graph.node[position]
    for position, tensor in reversed(list(enumerate(graph.initializer))) if tensors_too else ():
        if tensor.name not in needed:
            del graph.initializer[position]
