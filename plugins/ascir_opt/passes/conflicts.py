"""The layout check: edges on which the consumer reads rows where the producer did not write them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ascir_opt.passes.layout import (
    ARCHS_910,
    ARCHS_950,
    BLOCK_BYTES,
    Packing,
    block_bytes,
    broadcast_axes,
    is_aligned,
    is_laid_out,
    is_short_form,
    lay_out,
    per_block,
    repeats_last_axis,
    row_pitch,
    vector_extents,
)
from ascir_opt.passes.partitioning import Partition, partition
from toolkit.ir import Expr, Graph, Kind, Node


@dataclass(frozen=True)
class Conflict:
    producer: str
    consumer: str
    written: tuple[Expr, ...]
    read: tuple[Expr, ...]
    """The strides that each side uses for the producer's buffer. No `read` means that a vector function cannot."""

    @property
    def sides(self) -> tuple[str, str]:
        written, read = row_pitch(self.written), row_pitch(self.read)
        at_strides = f"writes at strides {_listed(self.written)}"
        if not self.read:
            return at_strides, f"meets it in a vector function, which needs dense rows on {BLOCK_BYTES}-byte blocks"
        if written is not None and read is not None and written != read:
            return f"writes a row pitch of {written}", f"reads a row pitch of {read}"
        return at_strides, f"reads at strides {_listed(self.read)}"

    def __str__(self) -> str:
        writes, reads = self.sides
        return f"{self.producer} -> {self.consumer}: {self.producer} {writes}, {self.consumer} {reads}"


def can_check(graph: Graph, npu_arch: int | None) -> bool:
    return is_aligned(graph) and (npu_arch in ARCHS_910 or (npu_arch in ARCHS_950 and not is_short_form(graph)))


def find_conflicts(graph: Graph, npu_arch: int = 2201) -> list[Conflict]:
    """One for each such edge, in the order of the consumers. Tensors that are not laid out are passed over."""
    block, on_950 = block_bytes(graph, npu_arch), npu_arch in ARCHS_950
    parts = partition(graph) if on_950 else Partition()
    tensors = {node.name: node for node in graph.nodes if is_laid_out(node)}
    unreachable = {edge for names in parts.functions for edge in _unreachable(graph, names)}
    conflicts = []
    for consumer in tensors.values():
        for producer in (tensors[name] for name in dict.fromkeys(consumer.inputs) if name in tensors):
            if (producer.name, consumer.name) in unreachable:
                conflicts.append(Conflict(producer.name, consumer.name, producer.vectorized_strides, ()))
            elif consumer.name not in parts.function_of and (read := _misread(producer, consumer, block, on_950)):
                conflicts.append(Conflict(producer.name, consumer.name, producer.vectorized_strides, read))
    return conflicts


def _misread(producer: Node, consumer: Node, block: int, on_950: bool) -> tuple[Expr, ...] | None:
    """The strides at which a library call addresses the producer's buffer, if they are not the producer's."""
    written, extents = producer.vectorized_strides, vector_extents(producer)
    if _shares_strides(producer, consumer):
        return None if consumer.vectorized_strides == written else consumer.vectorized_strides
    if on_950 and consumer.kind is Kind.BROADCAST:
        # It reads rows as long as those that it writes, padding included; or one element for each row.
        pitch = None if repeats_last_axis(producer, consumer) else row_pitch(consumer.vectorized_strides)
        read = lay_out(Packing.DENSE, (*extents[:-1], pitch or extents[-1]), (*written[:-1], pitch or written[-1]), 1)
        return None if read[:-1] == written[:-1] else (*read[:-1], written[-1])
    if _wants_padded_rows(producer, consumer, on_950) and written[-1] in (0, 1):
        count = per_block(producer.dtype, block)
        if row_pitch(written) not in (None, extents[-1].align(count)):
            return lay_out(Packing.PADDED, extents, written, count)
    return None


def _shares_strides(producer: Node, consumer: Node) -> bool:
    """A Store or an elementwise call has one set of strides for all operands of its width and shape."""
    return (
        consumer.kind in (Kind.STORE, Kind.ELEMENTWISE)
        and consumer.op not in ("Pad", "RemovePad")
        and consumer.dtype.bits == producer.dtype.bits
        and vector_extents(consumer) == vector_extents(producer)
    )


def _wants_padded_rows(producer: Node, consumer: Node, on_950: bool) -> bool:
    if consumer.kind is Kind.REDUCE:
        return on_950 and producer.vectorized_strides[-1] != 0
    return consumer.op == "RemovePad" or (consumer.kind is Kind.BROADCAST and broadcast_axes(producer, consumer)[1])


def _unreachable(graph: Graph, function: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The edges into and out of a vector function whose buffer its aligned loads and stores cannot address."""
    inside = set(function)
    edges = [(source, name) for name in function for source in graph.by_name[name].inputs if source not in inside]
    edges += [(name, other.name) for name in function for other in graph.consumers[name] if other.name not in inside]
    tensors = {name: node for name, _ in edges if is_laid_out(node := graph.by_name[name])}
    if len({len(node.vectorized_axis) for node in tensors.values()}) != 1:
        return
    # Each axis on which some tensor moves, innermost first, with its extent and the stride of each tensor.
    extents = zip(*map(vector_extents, tensors.values()), strict=True)
    strides = zip(*(node.vectorized_strides for node in tensors.values()), strict=True)
    axes = [
        (next(extent for extent, step in zip(sizes, steps, strict=True) if step != 0), steps)
        for sizes, steps in zip(extents, strides, strict=True)
        if any(step != 0 for step in steps)
    ][::-1]
    if not axes:
        return
    (length, innermost), *outer = axes
    while outer and outer[0][1] == tuple(step * length for step in innermost):  # It continues the row in all of them.
        length *= outer.pop(0)[0]
    bad = {
        node.name
        for index, node in enumerate(tensors.values())
        if innermost[index] != 0
        and (innermost[index] != 1 or not all(_fills_blocks(steps[index], node) for _, steps in outer))
    }
    yield from (edge for edge in edges if edge[0] in bad)


def _fills_blocks(count: Expr, node: Node) -> bool:
    return all(factor % per_block(node.dtype) == 0 for factor in count.terms.values())


def _listed(strides: tuple[Expr, ...]) -> str:
    return f"[{', '.join(map(str, strides))}]"
