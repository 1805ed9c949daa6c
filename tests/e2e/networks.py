"""Small ONNX models made to order, and ONNX Runtime's answers to hold triroute's against."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


class Network:
    """`net.Relu(x)` adds a node and returns its output's name. Arrays among the inputs become weights."""

    def __init__(self, seed=0, opset=17):
        self.random = np.random.default_rng(seed)
        self.opset = opset
        self.nodes, self.weights, self.inputs = [], [], []

    def input(self, name, shape, dtype=np.float32):
        self.inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape))
        return name

    def noise(self, *shape, spread=1.0):
        return self.random.normal(0, spread, shape).astype(np.float32)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def _name(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        self.weights.append(numpy_helper.from_array(array, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def __getattr__(self, operator):
        def add(*inputs, outputs=1, **attributes):
            names = [f"v{len(self.nodes)}_{number}" for number in range(outputs)]
            self.nodes.append(helper.make_node(operator, list(map(self._name, inputs)), names, **attributes))
            return names[0] if outputs == 1 else names

        return add

    def save(self, path, *outputs, **options):
        results = [onnx.ValueInfoProto(name=name) for name in dict.fromkeys(outputs)]
        graph = helper.make_graph(self.nodes, "made", self.inputs, results, self.weights)
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", self.opset)])
        onnx.save(model, path, **options)
        return path


def session_for(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options)


def infer_job(triroute, model, arrays, **keys):
    """Runs `model` on the rows of `arrays`, and writes each of its outputs to a file."""
    operands = {}
    for number, (value, array) in enumerate(zip(session_for(model).get_inputs(), arrays, strict=True)):
        np.save(triroute.folder / f"rows{number}.npy", array)
        operands[value.name] = {"rows": f"rows{number}.npy"}
    return {"id": "infer", "kind": "infer", "model": str(model), "operands": operands, "output": "{tensor}.npy", **keys}


def assert_as_onnxruntime(triroute, model, *arrays, within=1e-4, **keys):
    """Item by item, by triroute's own rule for `tolerance` and `atol`."""
    outcome = triroute.run([infer_job(triroute, model, arrays, **keys)]).expect(0)
    session = session_for(model)
    names = [value.name for value in session.get_inputs()]
    items = [
        session.run(None, dict(zip(names, row, strict=True))) for row in zip(*(a[:, None] for a in arrays), strict=True)
    ]
    for number, output in enumerate(session.get_outputs()):
        (path,) = outcome.results.glob(output.name.replace("/", "?") + ".npy")
        ours, theirs = np.load(path), np.concatenate([item[number] for item in items])
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), output.name
        for mine, right in zip(ours.astype(float), theirs.astype(float), strict=True):
            assert np.linalg.norm(mine - right) <= within * np.linalg.norm(right) + 1e-7 * right.size**0.5, output.name
    return outcome
