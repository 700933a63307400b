"""The sentences and table rows that the text and the HTML report share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ascir_opt.analysis.footprint import BufferSize, total
from ascir_opt.analysis.result import Analysis, Candidate
from ascir_opt.passes.layout import ARCHS_950
from toolkit import format_size, plural
from toolkit.ir import Node


def findings(analysis: Analysis) -> Iterator[tuple[str, str]]:
    """Each sentence with its tone: `note`, `good`, `doubt` or `bad`."""
    kernel = analysis.kernel
    yield from (("note", note) for note in kernel.notes)
    yield from (("bad", problem) for problem in kernel.problems)
    if analysis.checked and not kernel.problems:
        yield "good", f"layout check: no conflict in {plural(len(kernel.candidates), 'candidate')}"
    if analysis.differences == []:
        yield "good", "the template agrees with Autofuse's own dump"
    yield from (("doubt", f"differs from Autofuse's dump: {text}") for text in analysis.differences or ())
    for result, candidate in zip(analysis.verify_results, analysis.candidates, strict=False):
        tones = {"ok": "good", "skipped": "doubt", "wrong": "bad" if candidate.status == "kept" else "note"}
        skipped = "skipped, as " if result.status == "skipped" else ""
        yield tones[result.status], f"verify {label(analysis, candidate)}: {skipped}{result.detail}"
    for candidate in analysis.candidates:
        size = total(candidate.buffers).bytes
        if analysis.ub_bytes and size > analysis.ub_bytes:
            over = f"take {size} bytes, more than the {analysis.ub_bytes} of UB"
            yield "doubt", f"without reuse, the buffers of the {label(analysis, candidate)} {over}"
    if analysis.unmeasured:
        yield "doubt", f"buffer sizes are not shown: {analysis.unmeasured}"


def label(analysis: Analysis, candidate: Candidate) -> str:
    ambiguous = candidate.role == "template" and len(analysis.candidates) > 2
    name = candidate.graph.name.removeprefix(f"{analysis.kernel.graph.name}_") if ambiguous else candidate.role
    return name if candidate.status == "kept" else f"{name} ({candidate.status})"


def buffer_caption(analysis: Analysis) -> str:
    return "UB bytes of one tile" + (f", with {analysis.tile}" if analysis.tile.sizes else "")


def buffer_table(analysis: Analysis, limit: int) -> tuple[list[str], list[list[str]], list[list[str]]]:
    """The header, at most `limit` rows of tensors, and the rows that close the table."""
    candidates = analysis.candidates
    nodes = {
        n.name: n for candidate in reversed(candidates) for n in candidate.graph.nodes if n.name in candidate.buffers
    }

    def row(node: Node) -> list[str]:
        shape = "x".join(map(str, analysis.tile.shape(node)))
        return [node.name, str(node.dtype), shape, *(c for v in candidates for c in _cells(v.buffers.get(node.name)))]

    header = ["tensor", "dtype", "tile", *(title for v in candidates for title in (label(analysis, v), "padding"))]
    totals = [total(candidate.buffers) for candidate in candidates]
    closing = [["total", "", "", *(cell for buffer in totals for cell in _cells(buffer))]]
    if len(nodes) > limit:
        closing.insert(0, [f"({len(nodes) - limit} more)"] + [""] * (len(header) - 1))
    if ub := analysis.ub_bytes:
        shares = (cell for buffer in totals for cell in (f"{_permille(buffer.bytes, ub) / 10}%", ""))
        closing.append([f"share of UB ({format_size(ub)})", "", "", *shares])
    return header, [row(node) for node in list(nodes.values())[:limit]], closing


def summary(analyses: Sequence[Analysis]) -> str:
    kernels = [analysis.kernel for analysis in analyses]
    counts = {
        "refused": sum(len(kernel.refused) for kernel in kernels),
        "with problems": sum(bool(kernel.problems) for kernel in kernels),
        "with wrong values": sum(bool(analysis.wrong) for analysis in analyses),
        "not verified": sum(any(v.status == "skipped" for v in analysis.verify_results) for analysis in analyses),
        "unlike Autofuse's dump": sum(bool(analysis.differences) for analysis in analyses),
    }
    parts = [plural(sum(len(kernel.templates) for kernel in kernels), "template")]
    if kernels[0].chip.npu_arch in ARCHS_950:
        parts = [plural(sum(len(one.candidates[0].partition.functions) for one in analyses), "vector function")]
    parts += [f"{count} {what}" for what, count in counts.items() if count]
    return f"{plural(len(analyses), 'base case')} for {kernels[0].chip.name}: {', '.join(parts)}"


def node_lines(node: Node, candidate: Candidate) -> list[str]:
    """A node's box in a drawing."""
    parts, kind = candidate.partition, f"{node.op} {node.dtype}"
    if node.name in parts.function_of:
        kind += f", function {parts.function_of[node.name]}"
    elif node.name in parts.outside:
        kind += f", {parts.outside[node.name].rule}"
    strides = ", ".join(map(str, node.vectorized_strides))
    return [node.name, kind, *([f"[{strides}]"] if strides else [])]


def _cells(buffer: BufferSize | None) -> list[str]:
    if buffer is None:
        return ["-", ""]
    share = f" ({_permille(buffer.padding, buffer.bytes) / 10:.0f}%)" if buffer.padding else ""
    return [str(buffer.bytes), f"{buffer.padding}{share}"]


def _permille(part: int, whole: int) -> int:
    return (2000 * part + whole) // (2 * whole)
