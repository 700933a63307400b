"""Loads and stores, as pure functions from a tensor's description to text.

The lane rule: if the widest dtype of a function has W bytes, then in every register element k sits at byte k*W.
A load spreads narrower elements into those slots and a store squeezes them back, so one mask serves all dtypes.
"""

from __future__ import annotations

from collections.abc import Sequence

from micro_codegen.cpp.api import MICRO, REG, register_dtype
from toolkit.ir import DType, Expr

ALL_LANES = "preg_main"
FIRST_LANE = "preg_vl1"


def emit_load(
    dtype: DType | str,
    max_dtype: DType | str | None,
    vectorized_strides: Sequence[int | str | Expr],
    reg: str,
    src: str,
    offset: str,
) -> str:
    """The statements that load `src + offset` into `reg`, in slots as wide as `max_dtype`.

    A stride is a number or a size expression. If all are zero, or there are none, only element 0 is meaningful.
    """
    dtype = register_dtype(dtype)
    slot = register_dtype(max_dtype or dtype).size
    moves = [(Expr.parse(stride) if isinstance(stride, str) else stride) != 0 for stride in vectorized_strides]
    operands = f"({reg}, {src} + {offset});"

    if any(moves) and not moves[-1]:
        if dtype.size == 8:  # No broadcast mode takes 8 bytes, and LoadAlign would need every element aligned.
            return _text(f"{MICRO}Load{operands}", f"{MICRO}Duplicate({reg}, {reg}, {ALL_LANES});")
        mode, width = f"BRC_B{dtype.bits}", dtype.size
    elif slot <= dtype.size:
        return _text(f"{MICRO}LoadAlign{operands}")
    elif dtype.size == 1 and slot >= 4:
        mode, width = "UNPACK4_B8", 4
    else:
        mode, width = f"UNPACK_B{dtype.bits}", 2 * dtype.size

    load = f"{MICRO}LoadAlign<{dtype.c_name}, {MICRO}LoadDist::DIST_{mode}>{operands}"
    return _text(load, *_unpacking(reg, width, slot))


def emit_unaligned_load(dtype: DType, max_dtype: DType, reg: str, address: str, stride: int) -> str:
    """The same for a row that may start anywhere. `Load` has no modes, so all the spreading is done after it."""
    return _text(f"{MICRO}Load({reg}, {address});", *_unpacking(reg, stride * dtype.size, max_dtype.size))


def emit_store(
    dtype: DType, max_dtype: DType, vectorized_strides: Sequence[Expr], reg: str, dst: str, offset: str, mask: str
) -> str:
    """The statements that store `reg` at `dst + offset`. They leave `reg` and `mask` as they were."""
    slot = max_dtype.size
    if not vectorized_strides or vectorized_strides[-1] == 0:
        if dtype.size == 8 and any(stride != 0 for stride in vectorized_strides):
            return _text(f"{MICRO}Store({dst} + {offset}, {reg}, 1);")
        mode, width = (f"FIRST_ELEMENT_B{dtype.bits}" if dtype.size < 8 else ""), dtype.size
    elif slot <= dtype.size:
        mode, width = "", slot
    elif dtype.size == 1 and slot >= 4:
        mode, width = "PACK4_B32", 4
    else:
        mode, width = f"PACK_B{2 * dtype.bits}", 2 * dtype.size

    packing, packed = _packing(dtype, reg, slot, width)
    if packing:
        packed_mask = f"{mask}_{packed.removesuffix('_pack_tmp')}_mask_temp"
        sources = [mask, *[packed_mask] * (len(packing) - 2)]
        packing += [f"{MICRO}MaskReg {packed_mask};", *(f"{REG}MaskPack({packed_mask}, {one});" for one in sources)]
        mask = packed_mask
    template = f"<{dtype.c_name}, {MICRO}StoreDist::DIST_{mode}>" if mode else ""
    return _in_braces(packing, f"{MICRO}StoreAlign{template}({dst} + {offset}, {packed}, {mask});")


def emit_unaligned_store(dtype: DType, max_dtype: DType, reg: str, address: str, count: str) -> str:
    """The same for a row that may start anywhere. `Store` takes a count of elements in place of a mask."""
    packing, packed = _packing(dtype, reg, max_dtype.size, dtype.size)
    return _in_braces(packing, f"{MICRO}Store({address}, {packed}, {count});")


def emit_interleaved_store(dtype: DType, max_dtype: DType, regs: Sequence[str], address: str, count: str) -> str:
    """Store two registers' elements by turns. Slots are at least two elements wide, so all fit in one register."""
    even, odd = "even_pack_tmp", "odd_pack_tmp"
    packing = [
        *_packing(dtype, regs[0], max_dtype.size, dtype.size, even)[0],
        *_packing(dtype, regs[1], max_dtype.size, dtype.size, odd)[0],
        f"{MICRO}Interleave({even}, {odd}, {even}, {odd});",
    ]
    return _in_braces(packing, f"{MICRO}Store({address}, {even}, 2 * {count});")


def _unpacking(reg: str, width: int, slot: int) -> list[str]:
    return [_resize("UnPack", reg, 2 * narrow, reg, narrow) for narrow in (1, 2, 4) if width <= narrow < slot]


def _packing(dtype: DType, reg: str, slot: int, width: int, packed: str = "") -> tuple[list[str], str]:
    """The statements that narrow the slots of `reg` to `width` bytes, and the register that then holds them."""
    if slot <= width:
        return [], reg
    packed = packed or f"{reg.rpartition(')')[2]}_pack_tmp"  # `reg` may be a cast of a register.
    lines = [f"{REG}RegTensor<{dtype.c_name}> {packed};"]
    while slot > width:
        lines.append(_resize("Pack", packed, slot // 2, reg, slot))
        reg, slot = packed, slot // 2
    return lines, packed


def _in_braces(packing: Sequence[str], store: str) -> str:
    """Another store of the same register declares the same temporaries."""
    return _text("{", *(f"  {line}" for line in (*packing, store)), "}") if packing else _text(store)


def _resize(call: str, result: str, result_size: int, source: str, source_size: int) -> str:
    to, of = f"uint{8 * result_size}_t", f"uint{8 * source_size}_t"
    return f"{REG}{call}<{to}, {of}>(({REG}RegTensor<{to}>&){result}, ({REG}RegTensor<{of}>&){source});"


def _text(*lines: str) -> str:
    return "".join(f"{line}\n" for line in lines)
