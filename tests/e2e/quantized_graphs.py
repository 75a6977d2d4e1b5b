"""Small ONNX graphs on quantized numbers, for the tests that run them in several ways."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator


class Graph:
    """Values are names. An array given in place of one becomes a constant."""

    def __init__(self, opset=21):
        self.opset, self.random = opset, np.random.default_rng(0)
        self.nodes, self.constants, self.ports, self.outputs, self.feed = [], [], [], [], {}

    def integers(self, dtype, *shape):
        name = np.dtype(dtype).name
        count = 16 if name.endswith("4") else 256
        low = 0 if name.startswith("u") else -count // 2
        return self.random.integers(low, low + count, shape).astype(dtype)

    def reals(self, *shape, low=-1.0, high=1.0):
        return self.random.uniform(low, high, shape).astype(np.float32)

    def input(self, array, *free):
        """`free` names the first axes."""
        name = f"x{len(self.ports)}"
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.ports.append(
            helper.make_tensor_value_info(name, element, [*free, *array.shape[len(free) :]])
        )
        self.feed[name] = array
        return name

    def operand(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        array = np.float32(value) if isinstance(value, float) else np.asarray(value)
        self.constants.append(numpy_helper.from_array(np.asarray(array), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def __call__(self, layer, *operands, **attributes):
        domain, _, layer = layer.rpartition("::")
        name = f"v{len(self.nodes)}"
        inputs = [self.operand(value) for value in operands]
        self.nodes.append(
            helper.make_node(layer, inputs, [name], name, domain=domain, **attributes)
        )
        return name

    def output(self, *names):
        self.outputs += names

    def to_onnx(self):
        outputs = [onnx.ValueInfoProto(name=name) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "g", self.ports, outputs, self.constants)
        sets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, ir_version=10, opset_imports=sets)

    def save(self, folder):
        onnx.save(self.to_onnx(), folder / "model.onnx")
        return "model.onnx"


def specified(g):
    """By onnx's own evaluator, whose integer products are exact on every CPU."""
    return ReferenceEvaluator(g.to_onnx()).run(None, g.feed)


def run_unoptimised(model, inputs):
    """By ONNX Runtime, as the file says it.

    On x86 without VNNI its products of uint8 and int8 can saturate, even with the setting below,
    so compare those with `specified`.
    """
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(model, settings)
    return session.run(None, {p.name: x for p, x in zip(session.get_inputs(), inputs, strict=True)})


def built(family):
    g = Graph()
    family(g)
    return g


def integer_products(g):
    """Each type of each operand, with weights on and off their centre, and extremes of both."""
    for left, right, centre in [
        (np.uint8, np.int8, 0),
        (np.int8, np.uint8, 128),
        (np.int8, np.int8, 5),
    ]:
        zeros = left(77), right(centre)
        for rows, depth, columns in [(13, 37, 29), (1, 64, 40)]:
            a = g.input(g.integers(left, 2, rows, depth), "n", f"m{rows}")
            g.output(g("MatMulInteger", a, g.integers(right, depth, columns), *zeros))
        x = g.input(g.integers(left, 2, 6, 9, 10), "n")
        for shape, window in [
            ((11, 6, 3, 3), {"pads": [1, 0, 1, 2], "strides": [2, 1]}),
            ((18, 3, 2, 2), {"group": 2}),
            ((6, 1, 3, 3), {"group": 6, "pads": [1] * 4}),
        ]:
            g.output(g("ConvInteger", x, g.integers(right, *shape), *zeros, **window))
    extremes = np.tile(np.int8([127, -128]), (64, 8))
    g.output(g("MatMulInteger", g.input(np.full((2, 64), 255, np.uint8)), extremes))
    g.output(g("MatMulInteger", *[g.input(g.integers(np.int8, 3, *s)) for s in [(5, 9), (9, 20)]]))
    line = g.input(g.integers(np.uint8, 1, 5, 40))
    g.output(
        g(
            "ConvInteger",
            line,
            g.integers(np.int8, 9, 5, 3),
            np.uint8(3),
            dilations=[2],
            pads=[2, 2],
        )
    )


def dequantized(g, *shape, scale=0.02):
    return g("DequantizeLinear", g.input(g.integers(np.uint8, *shape)), scale, np.uint8(110))


def weights(g, *shape, axis=0):
    scales = g.reals(shape[axis], low=0.001, high=0.005)
    return g("DequantizeLinear", g.integers(np.int8, *shape), scales, axis=axis)


def quantized(g, x, scale=0.03, zero=100):
    return g("QuantizeLinear", x, scale, np.uint8(zero))


def spelt_out(g):
    """Layers between DequantizeLinear and QuantizeLinear. Each result is rounded once."""
    x = dequantized(g, 1, 8, 9, 9)
    y = g("Conv", x, weights(g, 20, 8, 3, 3), g.reals(20), pads=[1] * 4)
    g.output(quantized(g, g("Clip", y, -1.0, 2.5)))
    padded = g("Pad", x, [0, 0, 1, 1, 0, 0, 1, 1])
    g.output(quantized(g, g("Relu", g("Conv", padded, weights(g, 8, 1, 3, 3), group=8)), 0.01, 0))
    g.output(quantized(g, g("MaxPool", x, kernel_shape=[2, 2]), 0.02, 110))
    g.output(quantized(g, g("GlobalAveragePool", x), 0.003))
    g.output(quantized(g, g("Add", x, dequantized(g, 8, 1, 1, scale=0.013))))
    g.output(quantized(g, g("Mul", x, g("Sigmoid", x)), 0.012, 30))
    g.output(quantized(g, g("Concat", x, dequantized(g, 1, 3, 9, 9), axis=1), 0.02, 110))
    g.output(
        quantized(g, g("Concat", x, dequantized(g, 1, 3, 9, 9, scale=0.013), axis=1), 0.02, 110)
    )
    rows = g("Flatten", dequantized(g, 5, 3, 7))
    g.output(quantized(g, g("Gemm", rows, weights(g, 17, 21), g.reals(17), transB=1)))
    g.output(quantized(g, g("MatMul", rows, g("Transpose", weights(g, 17, 21)))))
    g.output(quantized(g, g("MatMul", dequantized(g, 2, 5, 7), dequantized(g, 2, 7, 9)), 0.1))
    for zero in (np.uint8(110), np.int8(-9)):
        vector = g(
            "DequantizeLinear", g("QuantizeLinear", g.input(g.reals(21)), 0.02, zero), 0.02, zero
        )
        g.output(quantized(g, g("MatMul", vector, weights(g, 21, 40, axis=1)), 0.0137))
    g.output(quantized(g, g("Softmax", rows), 1 / 256, 0))


def network(opset=17):
    g = Graph(opset)
    x = g.input(g.reals(1, 3, 12, 12), "batch")
    y = g("Conv", x, g.reals(32, 3, 3, 3), pads=[1] * 4)
    norm = [g.reals(32, low=0.5), g.reals(32), g.reals(32), g.reals(32, low=2, high=4)]
    y = g(
        "MaxPool", g("Relu", g("BatchNormalization", y, *norm)), kernel_shape=[2, 2], strides=[2, 2]
    )
    z = g("Relu", g("Conv", y, g.reals(32, 1, 3, 3) / 2, g.reals(32), group=32, pads=[1] * 4))
    y = g("Add", y, g("Conv", z, g.reals(32, 32, 1, 1) / 4))
    y = g("Gemm", g("Flatten", y), g.reals(64, 32 * 36) / 16, g.reals(64), transB=1)
    g.output(g("MatMul", g("Tanh", g("Mul", y, 0.2)), g.reals(64, 10)))
    return g
