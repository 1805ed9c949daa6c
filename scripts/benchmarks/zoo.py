"""Well-known models to time and test on."""

from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import numpy_helper


def seeded(name: str, folder: Path) -> Path:
    """A network of the ONNX model zoo, whose graphs ship with the onnx package, given seeded weights."""
    model = onnx.load(Path(onnx.__file__).parent / f"backend/test/data/light/light_{name}.onnx")
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    random = np.random.default_rng(1)
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        shape = numpy_helper.to_array(stored.pop(node.input[0]))
        spread = (1.5 / np.prod(shape[1:])) ** 0.5
        weights = random.normal(0, spread, shape) if len(shape) > 1 else random.uniform(0.2, 0.6, shape)
        stored[node.output[0]] = numpy_helper.from_array(weights.astype(np.float32), node.output[0])
        graph.node.remove(node)
    # With such weights a softmax would be saturated, and hide any error before it.
    if graph.node[-1].op_type == "Softmax":
        graph.output[0].name = graph.node.pop().input[0]
    weight_names = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weight_names]
    lean = onnx.helper.make_graph(graph.node, name, inputs, graph.output, list(stored.values()))
    path = folder / f"{name}.onnx"
    onnx.save(onnx.helper.make_model(lean, ir_version=7, opset_imports=model.opset_import), path)
    return path


def minilm() -> Path | None:
    """all-MiniLM-L6-v2 from the Hugging Face hub, or nothing where that cannot be reached."""
    try:
        return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    except OSError:
        return None
