"""Writes a network in the format that the C++ code loads, and reads its weights back."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor
from torch.export import Dim

from relievo.training.networks.accurate_cost import AccurateCost
from relievo.training.networks.estimate import Estimator

SIZE_MULTIPLE = 32
HALF_PRECISION_SUFFIX = ".half"


def get_example_inputs(network: Estimator) -> tuple[list[Tensor], list[dict[int, object]]]:
    """Returns an input and its dynamic axes for each of `network.input_names`."""
    inputs, dynamic_axes = [], []
    image_axes = {2: SIZE_MULTIPLE * Dim("rows"), 3: SIZE_MULTIPLE * Dim("columns")}
    source_axes = {2: SIZE_MULTIPLE * Dim("source_rows"), 3: SIZE_MULTIPLE * Dim("source_columns")}
    for name in network.input_names:
        shape, axes = {
            "reference": ((1, 3, 64, 96), image_axes),
            "sources": ((4, 3, 128, 160), source_axes),
            "projections": ((4, 3, 4), {}),
            "labels": ((24,), {0: 8 * Dim("label_groups")}),
        }.get(name, ((1, 1, 64, 224), image_axes))
        inputs.append(torch.rand(shape))
        dynamic_axes.append(dict[int, object](axes))
    return inputs, dynamic_axes


def remove_zero_biases(graph: onnx.GraphProto) -> None:
    """PyTorch adds one to each convolution without a bias, and its shape is invalid in 3D."""
    expanded_names = {node.output[0] for node in graph.node if node.op_type == "Expand"}
    used_names = {output.name for output in graph.output}
    for index, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "Conv" and node.input[-1] in expanded_names:
            del node.input[2:]
        if used_names.isdisjoint(node.output):
            del graph.node[index]
        else:
            used_names.update(node.input)


def store_kernels_as_float16(graph: onnx.GraphProto) -> None:
    """Halves the file size. The runtime folds the casts when it loads the model."""
    for initializer in graph.initializer:
        if len(initializer.dims) < 4 or not initializer.name.endswith(".weight"):
            continue
        name, half_name = initializer.name, initializer.name + HALF_PRECISION_SUFFIX
        values = numpy_helper.to_array(initializer).astype(np.float16)
        initializer.CopyFrom(numpy_helper.from_array(values, half_name))
        cast = onnx.helper.make_node("Cast", [half_name], [name], to=onnx.TensorProto.FLOAT)
        graph.node.insert(0, cast)


def export_network(network: Estimator, path: Path) -> None:
    """Writes ONNX, or the raw float32 parameters of an `AccurateCost`."""
    network = network.cpu().eval()
    if isinstance(network, AccurateCost):
        values = torch.cat([parameter.detach().flatten() for parameter in network.parameters()])
        values.numpy().astype("<f4").tofile(path)
        return
    inputs, dynamic_axes = get_example_inputs(network)
    program = torch.onnx.export(
        network,
        tuple(inputs),
        input_names=network.input_names,
        output_names=network.output_names,
        dynamic_shapes=(tuple(dynamic_axes),),
        opset_version=18,
        optimize=False,  # It would merge parameters, which `import_weights` could not separate.
        verbose=False,
    )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    del graph.value_info[:]
    for item in (graph, *graph.node, *graph.initializer, *graph.input, *graph.output):
        del item.metadata_props[:]  # Stack traces, with the paths of this computer.
    remove_zero_biases(graph)
    store_kernels_as_float16(graph)
    onnx.save(model, path)


def import_weights(network: Estimator, path: Path) -> None:
    """Loads a file from `export_network`. Parameters that it lacks keep their values."""
    if isinstance(network, AccurateCost):
        values = torch.from_numpy(np.fromfile(path, "<f4"))
        torch.nn.utils.vector_to_parameters(values, network.parameters())
        return
    weights = {
        item.name.removesuffix(HALF_PRECISION_SUFFIX): torch.tensor(numpy_helper.to_array(item))
        for item in onnx.load(path).graph.initializer
    }
    unexpected_names = network.load_state_dict(weights, strict=False).unexpected_keys
    if any(name.endswith(".weight") for name in unexpected_names):
        raise ValueError(f"{path} has the weights of another network")
