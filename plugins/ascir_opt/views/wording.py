"""The sentences and table rows that the text and the HTML report share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ascir_opt.analysis.footprint import Buffer, total
from ascir_opt.analysis.study import Study, Version
from toolkit import format_size, plural
from toolkit.ir import Node


def findings(study: Study) -> Iterator[tuple[str, str]]:
    """Each sentence with its tone: `note`, `good`, `doubt` or `bad`."""
    kernel = study.kernel
    yield from (("note", note) for note in kernel.notes)
    yield from (("bad", problem) for problem in kernel.problems)
    if study.checked and not kernel.problems:
        yield "good", f"layout check: no conflict in {plural(len(kernel.candidates), 'candidate')}"
    if study.differences == []:
        yield "good", "the template agrees with Autofuse's own dump"
    yield from (("doubt", f"differs from Autofuse's dump: {text}") for text in study.differences or ())
    for verdict, version in zip(study.verdicts, study.versions, strict=False):
        tone = {"ok": "good", "skipped": "doubt", "wrong": "bad" if version.fate == "kept" else "note"}[verdict.status]
        skipped = "skipped, as " if verdict.status == "skipped" else ""
        yield tone, f"verify {label(study, version)}: {skipped}{verdict.detail}"
    for version in study.versions:
        size = total(version.buffers).bytes
        if study.ub_bytes and size > study.ub_bytes:
            over = f"take {size} bytes, more than the {study.ub_bytes} of UB"
            yield "doubt", f"without reuse, the buffers of the {label(study, version)} {over}"
    if study.unmeasured:
        yield "doubt", f"buffer sizes are not shown: {study.unmeasured}"


def label(study: Study, version: Version) -> str:
    ambiguous = version.role == "template" and len(study.versions) > 2
    name = version.graph.name.removeprefix(f"{study.kernel.graph.name}_") if ambiguous else version.role
    return name if version.fate == "kept" else f"{name} ({version.fate})"


def buffer_caption(study: Study) -> str:
    return "UB bytes of one tile" + (f", with {study.tile}" if study.tile.sizes else "")


def buffer_table(study: Study, limit: int) -> tuple[list[str], list[list[str]], list[list[str]]]:
    """The header, at most `limit` rows of tensors, and the rows that close the table."""
    versions = study.versions
    nodes = {n.name: n for version in reversed(versions) for n in version.graph.nodes if n.name in version.buffers}

    def row(node: Node) -> list[str]:
        shape = "x".join(map(str, study.tile.shape(node)))
        return [node.name, str(node.dtype), shape, *(c for v in versions for c in _cells(v.buffers.get(node.name)))]

    header = ["tensor", "dtype", "tile", *(title for v in versions for title in (label(study, v), "padding"))]
    totals = [total(version.buffers) for version in versions]
    closing = [["total", "", "", *(cell for buffer in totals for cell in _cells(buffer))]]
    if len(nodes) > limit:
        closing.insert(0, [f"({len(nodes) - limit} more)"] + [""] * (len(header) - 1))
    if ub := study.ub_bytes:
        shares = (cell for buffer in totals for cell in (f"{_permille(buffer.bytes, ub) / 10}%", ""))
        closing.append([f"share of UB ({format_size(ub)})", "", "", *shares])
    return header, [row(node) for node in list(nodes.values())[:limit]], closing


def summary(studies: Sequence[Study]) -> str:
    kernels = [study.kernel for study in studies]
    counts = {
        "refused": sum(len(kernel.refused) for kernel in kernels),
        "with problems": sum(bool(kernel.problems) for kernel in kernels),
        "with wrong values": sum(bool(study.wrong) for study in studies),
        "not verified": sum(any(v.status == "skipped" for v in study.verdicts) for study in studies),
        "unlike Autofuse's dump": sum(bool(study.differences) for study in studies),
    }
    parts = [plural(sum(len(kernel.templates) for kernel in kernels), "template")]
    parts += [f"{count} {what}" for what, count in counts.items() if count]
    return f"{plural(len(studies), 'base case')} for {kernels[0].chip.name}: {', '.join(parts)}"


def node_lines(node: Node) -> list[str]:
    """A node's box in a drawing."""
    strides = ", ".join(map(str, node.vectorized_strides))
    return [node.name, f"{node.op} {node.dtype}", *([f"[{strides}]"] if strides else [])]


def _cells(buffer: Buffer | None) -> list[str]:
    if buffer is None:
        return ["-", ""]
    share = f" ({_permille(buffer.padding, buffer.bytes) / 10:.0f}%)" if buffer.padding else ""
    return [str(buffer.bytes), f"{buffer.padding}{share}"]


def _permille(part: int, whole: int) -> int:
    return (2000 * part + whole) // (2 * whole)
