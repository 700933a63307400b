"""The layout check: edges on which the consumer reads rows where the producer did not write them."""

from __future__ import annotations

from dataclasses import dataclass

from ascir_opt.layout import (
    Layout,
    block_bytes,
    broadcast_axes,
    is_laid_out,
    lay_out,
    per_block,
    row_pitch,
    vector_extents,
)
from toolkit.ir import Expr, Graph, Kind, Node


@dataclass(frozen=True)
class Conflict:
    producer: str
    consumer: str
    written: tuple[Expr, ...]
    read: tuple[Expr, ...]
    """The strides that each side uses for the producer's buffer."""

    @property
    def sides(self) -> tuple[str, str]:
        written, read = row_pitch(self.written), row_pitch(self.read)
        if written is not None and read is not None and written != read:
            return f"writes a row pitch of {written}", f"reads a row pitch of {read}"
        return f"writes at strides {_listed(self.written)}", f"reads at strides {_listed(self.read)}"

    def __str__(self) -> str:
        writes, reads = self.sides
        return f"{self.producer} -> {self.consumer}: {self.producer} {writes}, {self.consumer} {reads}"


def find_conflicts(graph: Graph) -> list[Conflict]:
    """One for each such edge, in the order of the consumers. Tensors that are not laid out are passed over."""
    block = block_bytes(graph)
    tensors = {node.name: node for node in graph.nodes if is_laid_out(node)}
    return [
        Conflict(name, consumer.name, tensors[name].vectorized_strides, read)
        for consumer in tensors.values()
        for name in dict.fromkeys(consumer.inputs)
        if name in tensors and (read := _misread(tensors[name], consumer, block))
    ]


def assumed_strides(producer: Node, consumer: Node, block: int) -> tuple[Expr, ...]:
    """The strides at which the consumer's generated call addresses the producer's buffer."""
    written = producer.vectorized_strides
    if _shares_strides(producer, consumer):
        return consumer.vectorized_strides
    if _wants_padded_rows(producer, consumer) and written[-1] in (0, 1):
        return lay_out(Layout.PADDED, vector_extents(producer), written, per_block(producer.dtype, block))
    return written


def _misread(producer: Node, consumer: Node, block: int) -> tuple[Expr, ...] | None:
    written, read = producer.vectorized_strides, assumed_strides(producer, consumer, block)
    if read == written:
        return None
    if _shares_strides(producer, consumer):
        return read
    padded_pitch = vector_extents(producer)[-1].align(per_block(producer.dtype, block))
    return None if row_pitch(written) in (None, padded_pitch) else read


def _shares_strides(producer: Node, consumer: Node) -> bool:
    """A Store or an elementwise call has one set of strides for all operands of its width and shape."""
    return (
        consumer.kind in (Kind.STORE, Kind.ELEMENTWISE)
        and consumer.op not in ("Pad", "RemovePad")
        and consumer.dtype.bits == producer.dtype.bits
        and vector_extents(consumer) == vector_extents(producer)
    )


def _wants_padded_rows(producer: Node, consumer: Node) -> bool:
    return consumer.op == "RemovePad" or (consumer.kind is Kind.BROADCAST and broadcast_axes(producer, consumer)[1])


def _listed(strides: tuple[Expr, ...]) -> str:
    return f"[{', '.join(map(str, strides))}]"
