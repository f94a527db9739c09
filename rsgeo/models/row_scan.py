"""Running ConvNeXt's MLPs one row of pixels at a time.

A whole window's hidden layer takes 100 MB, twice over. A row's stays in the CPU's cache.
"""

from typing import Any

import numpy as np

from rsgeo.models.graph_editing import Editor

_MLP = ("DynamicQuantizeMatMul", "Gelu", "DynamicQuantizeMatMul")
_CHANNELS_LAST = [0, 2, 3, 1]
_FLOAT = 1  # ONNX's number for the type


def scan_mlps_by_row(graph: Any) -> None:
    """The graph then takes one window at a time."""
    editor, scanned = Editor(graph), set[str]()
    for node in editor.nodes:
        if mlp := _mlp_after(editor, node):
            editor.written.append(node)
            _write_scan(editor, mlp)
            scanned.update(each.output[0] for each in mlp)
        elif node.output[0] not in scanned:
            editor.written.append(node)
    editor.replace_nodes()


def _mlp_after(editor: Editor, node: Any) -> list[Any] | None:
    """A transformer's tokens are not laid out in rows, so its MLPs are not among these."""
    before = editor.makers.get(node.input[0]) if node.op_type == "LayerNormalization" else None
    if not before or before.op_type != "Transpose":
        return None
    if editor.attribute(before, "perm").ints != _CHANNELS_LAST:
        return None
    chain = []
    for kind in _MLP:
        if not (node := editor.only_reader(node.output[0], kind)):
            return None
        chain.append(node)
    return chain


def _write_scan(editor: Editor, mlp: list[Any]) -> None:
    source, result = mlp[0].input[0], mlp[-1].output[0]
    rows = editor.write("Squeeze", [source, np.zeros(1, np.int64)], f"{source}.rows")
    batch_axis = editor.written[-1].input[1]
    scanned = editor.write("Scan", [rows], f"{result}.rows")
    scan = editor.written[-1]
    scan.attribute.add(name="num_scan_inputs", type="INT", i=1)
    body = scan.attribute.add(name="body", type="GRAPH").g
    body.name = scanned
    body.node.extend(mlp)
    body.node[0].input[0], body.node[-1].output[0] = f"{source}.row", f"{result}.row"
    for ends, name in ((body.input, f"{source}.row"), (body.output, f"{result}.row")):
        row = ends.add(name=name).type.tensor_type
        row.elem_type = _FLOAT
        row.shape.dim.add()  # its pixels
        row.shape.dim.add()  # their channels
    editor.write("Unsqueeze", [scanned, batch_axis], result)
