"""The vector functions of an op, under the formula's names and in the style of the kernel around them."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from micro_codegen.cpp.api import MICRO, REG
from micro_codegen.cpp.sizes import SizeWriter, size_name
from micro_codegen.cpp.text import identifier
from micro_codegen.header.render import masks_and_statements, shape_parameters
from micro_codegen.lowering.statements import Statement, walk
from micro_codegen.op.description import OpDescription, Variant
from micro_codegen.op.layout import tensor_name
from toolkit.ir import Expr


class Function(NamedTuple):
    name: str
    parameters: list[str]
    arguments: list[str]
    """In ComputeTile."""
    body: str


class Vector(NamedTuple):
    definitions: list[str]
    """What the functions and their arguments use."""
    functions: list[Function]


class _Parameter(NamedTuple):
    c_type: str
    name: str
    """In the body that was generated."""
    readable: str
    argument: str


def vector_code(op: OpDescription) -> Vector:
    sizes = SizeWriter()
    functions = [_function(op, variant, sizes) for variant in op.variants]
    traits = {key: text for one in op.variants for key, text in one.function._schedule.program.definitions.items()}
    return Vector([*(_renamed(traits[key], {}) for key in sorted(traits)), *sizes.helpers.values()], functions)


def _function(op: OpDescription, variant: Variant, sizes: SizeWriter) -> Function:
    schedule = variant.function._schedule
    parameters = list(_parameters(op, variant, sizes))
    names = {one.name: one.readable for one in parameters} | _register_names(op, variant)
    bounds = []
    for index, axis in enumerate(schedule.inner_axes):
        extent = names[f"output_dims_{index}"]
        if axis == schedule.program.vector_axis:
            names |= {"element_count": extent, "ELEMENT_PER_VECTOR_LENGTH": "LANES", "loop_times": "steps"}
            bounds.append(f"constexpr uint32_t LANES = GetVecLen() / sizeof({schedule.widest.c_name});")
            bounds.append(f"const uint16_t steps = static_cast<uint16_t>(({extent} + LANES - 1) / LANES);")
        else:
            names[f"z{index}_loop_size"] = f"static_cast<uint16_t>({extent})"
    by_dtype = defaultdict(list)
    for register, dtype in schedule.registers.items():
        by_dtype[dtype].append(register)
    registers = [f"{MICRO}RegTensor<{dtype.c_name}> {', '.join(group)};" for dtype, group in by_dtype.items()]
    masks, statements = masks_and_statements(schedule)
    code = "\n\n".join("\n".join(lines) for lines in (bounds, registers + masks, statements) if lines)
    return Function(
        f"Compute{variant.dtype.name.title().replace('_', '')}",
        [f"{one.c_type} {one.readable}" for one in parameters],
        [one.argument for one in parameters],
        re.sub(r"(?m)^ *(?=\S)", lambda spaces: "    " + 2 * spaces[0], _renamed(code, names)),
    )


def _register_names(op: OpDescription, variant: Variant) -> dict[str, str]:
    """Each is called after what it holds: an input, an input that has been cast, or the result of an op."""
    schedule, variables = variant.function._schedule, {one.name: one.variable for one in op.inputs}
    loads = {one.node.name: variables[tensor_name(one)] for one in schedule.program.tile.inputs}
    names = {}
    for item in walk(schedule.body):
        if isinstance(item, Statement) and item.writes in schedule.registers:
            node = item.node
            source = loads.get(node.inputs[0] if node.op == "Cast" else node.name)
            names[item.writes] = item.writes.replace("vreg", source or identifier(node.op).lower())
    return names


def _parameters(op: OpDescription, variant: Variant, sizes: SizeWriter) -> Iterator[_Parameter]:
    schedule = variant.function._schedule
    program, tile = schedule.program, schedule.program.tile
    variables = {one.name: one.variable for one in (*op.tensors, *op.attributes)}

    def written(size: Expr) -> str:
        return _renamed(sizes.write(size.substitute(op.sizes)), {size_name(n): n for n in ("rows", "cols", "elements")})

    pointers = {}
    for buffer in sorted(schedule.buffers, key=lambda buffer: list(variables).index(tensor_name(buffer))):
        tensor, pointer = variables[tensor_name(buffer)], f"__ubuf__ {buffer.node.dtype.c_name}*"
        parts = [one for one in schedule.buffers if tensor_name(one) == tensor_name(buffer)]
        pointers[buffer.name] = f"{tensor}Part{parts.index(buffer)}" if len(parts) > 1 else tensor
        offset = f" + {written(buffer.offset)}" if buffer.offset != 0 else ""
        yield _Parameter(pointer, buffer.name, pointers[buffer.name], f"({pointer}){tensor}.GetPhyAddr(){offset}")

    for name, node, literal in program.scalars:
        readable = name if literal else variables[node.name]
        yield _Parameter(node.dtype.c_name, name, readable, literal or f"tiling.{readable}")
    for name, axes in program.counts.items():
        count = math.prod((tile.axes[axis].size for axis in axes), start=Expr(1))
        yield _Parameter("float", name, "inverseLength", f"1.0f / static_cast<float>({written(count)})")

    taken = set()
    for name, size in shape_parameters(schedule):
        buffer_name, is_stride, _ = name.partition("_stride_")
        readable = f"{pointers[buffer_name]}Pitch" if is_stride else written(size)
        readable = readable if readable.isidentifier() else "length"
        yield _Parameter(
            "uint32_t", name, name if readable in taken else readable, f"static_cast<uint32_t>({written(size)})"
        )
        taken.add(readable)


def _renamed(code: str, names: dict[str, str]) -> str:
    """Comments hold the formula's own words, so they stay as they are."""
    code = code.replace(MICRO, "Reg::").replace(REG, "Reg::").replace("AscendC::", "")
    names = {**names, " + 0": ""}
    return re.sub(r"//.*| \+ 0(?![\w.])|\w+", lambda word: names.get(word[0], word[0]), code)
