"""All that the templates and the test need to know of an op. Its leading axes are flattened into rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from micro_codegen.header.function import VectorFunction
from micro_codegen.lowering.builder import Emitter
from micro_codegen.op import names
from toolkit import Chip
from toolkit.ir import DType, Expr

COLS = Expr.symbol("cols")
MAX_BUFFERS = 8
"""Of all input queues together, and of all output queues: each holds one of the 8 synchronisation events."""


@dataclass(frozen=True)
class OpParameter:
    name: str
    """In the formula."""

    @property
    def public_name(self) -> str:
        return names.public_name(self.name)

    @property
    def variable(self) -> str:
        return names.variable(self.name)


@dataclass(frozen=True)
class OpAttribute(OpParameter):
    dtype: DType

    @property
    def kind(self) -> str:
        """As CANN's calls spell it."""
        return {"float32": "Float", "bool": "Bool"}.get(self.dtype.name, "Int")


@dataclass(frozen=True)
class OpTensor(OpParameter):
    dtypes: tuple[DType, ...]
    """One for each variant."""
    type_parameter: str
    """The kernel's template parameter for its dtype, such as T. Empty if it needs none."""
    shared: bool
    """Whether it is the same for every row."""
    shape: tuple[Expr, ...]
    """Its axes after the leading ones, or all if it is shared. Each is a number or a multiple of COLS."""

    @property
    def width(self) -> Expr:
        """The elements in one row."""
        return self.shape[-1] if self.shape else Expr(1)

    @property
    def padded(self) -> bool:
        """Rows of one element lie next to each other in UB."""
        return self.width != 1

    @property
    def cols_factor(self) -> int:
        """0 if its width is a number."""
        return int((self.width / COLS).number or 0)

    @property
    def length(self) -> str:
        return _written(self.width)

    @property
    def axes(self) -> list[str]:
        return list(map(_written, self.shape))

    @property
    def shown_shape(self) -> str:
        return f"[{', '.join(self.axes if self.shared else ['...', *self.axes])}]"

    @property
    def c_type(self) -> str:
        return self.type_parameter or self.dtypes[0].c_name

    @property
    def element_size(self) -> str:
        """In the tiling code, which does not know the kernel's types."""
        return f"sizeOf{self.type_parameter}" if self.type_parameter else str(self.dtypes[0].size)


@dataclass(frozen=True)
class Variant:
    """The op for one of the dtypes that the formula gives `T`."""

    dtypes: Mapping[str, str]
    """What to read the formula with."""
    dtype: DType
    """Of the input by which tiling knows it."""
    function: VectorFunction


@dataclass(frozen=True)
class OpDescription:
    name: str
    chip: Chip
    text: str
    """The formula."""
    emitters: Sequence[Emitter]
    """Those that other plugins offer."""
    inputs: tuple[OpTensor, ...]
    outputs: tuple[OpTensor, ...]
    attributes: tuple[OpAttribute, ...]
    variants: tuple[Variant, ...]
    dtype_from: OpTensor
    """The input whose dtype chooses the variant."""
    flat: bool
    """Whether each element is computed alone. Then all axes are leading ones, and a row is one element."""
    sizes: Mapping[str, Expr]
    """Each size of the formula in one tile: `rows`, `cols`, `elements` or 1."""

    @property
    def type(self) -> str:
        return names.type_of(self.name)

    @property
    def ub_bytes(self) -> int:
        return min(soc.ub_kib << 10 for soc in self.chip.socs if soc.ub_kib)

    @property
    def unit(self) -> str:
        """What cores and tiles share out."""
        return "element" if self.flat else "row"

    @property
    def tensors(self) -> tuple[OpTensor, ...]:
        return self.inputs + self.outputs

    @property
    def shared(self) -> list[OpTensor]:
        return [tensor for tensor in self.tensors if tensor.shared]

    @property
    def streamed(self) -> list[OpTensor]:
        return [tensor for tensor in self.tensors if not tensor.shared]

    @property
    def padded(self) -> bool:
        return any(tensor.padded for tensor in self.tensors)

    @property
    def rows_from(self) -> OpTensor:
        """The input whose shape gives the leading axes."""
        return max((one for one in self.inputs if not one.shared), key=lambda one: bool(one.cols_factor))

    @property
    def cols_from(self) -> OpTensor | None:
        return next((one for one in (self.rows_from, *self.inputs) if one.cols_factor), None)

    @property
    def type_parameters(self) -> dict[str, tuple[DType, ...]]:
        return {tensor.type_parameter: tensor.dtypes for tensor in self.tensors if tensor.type_parameter}

    @property
    def buffers(self) -> int:
        """For each tensor that is not shared."""
        most = max(sum(1 if one.shared else 2 for one in side) for side in (self.inputs, self.outputs))
        return 2 if most <= MAX_BUFFERS else 1

    def key(self, variant: Variant) -> str:
        return f"{self.name}_{variant.dtype}".upper()


def _written(size: Expr) -> str:
    factor = (size / COLS).number
    return str(size) if factor is None else "cols" if factor == 1 else f"{factor} * cols"
