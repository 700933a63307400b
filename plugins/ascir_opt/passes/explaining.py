"""What each pass did, in sentences."""

from __future__ import annotations

from collections import defaultdict

from ascir_opt.passes.eligibility import Reason
from ascir_opt.passes.layout import BLOCK_BYTES
from ascir_opt.passes.partitioning import Partition
from ascir_opt.passes.unaligned import Template, first_store, tail_bytes
from toolkit import format_list, plural
from toolkit.ir import Graph, Kind

_MOST_NAMES = 12
_MOST_FUNCTIONS = 20


def explain_promotion(before: Graph, after: Graph) -> list[str]:
    promoted = defaultdict(list)
    for node in before.nodes:
        if (dtype := after.by_name[node.name].dtype) != node.dtype:
            promoted[f"from {node.dtype} to {dtype}"].append(node.name)
    notes = [f"promoted {change}: {format_list(names, _MOST_NAMES)}" for change, names in promoted.items()]
    casts = len(after.nodes) - len(before.nodes)
    return notes + [f"{plural(casts, 'Cast')} added, where an op lacks the dtype of its operand"] * bool(casts)


def explain_alignment(before: Graph, after: Graph) -> str:
    added = [f"{node.op} after {node.inputs[0]}" for node in after.nodes if node.name not in before.by_name]
    return "aligned, as the graph had no vectorized strides" + (f"; added {', '.join(added)}" if added else "")


def explain_partition(parts: Partition) -> list[str]:
    shown = parts.functions[:_MOST_FUNCTIONS]
    notes = [f"vector function {index}: {format_list(names, _MOST_NAMES)}" for index, names in enumerate(shown)]
    if hidden := len(parts.functions) - len(shown):
        notes.append(f"and {hidden} more, which --json lists")

    groups: dict[tuple[str, Reason], list[str]] = defaultdict(list)
    for name, reason in parts.outside.items():
        groups["library call", reason].append(name)
    for (producer, consumer), reason in parts.cuts.items():
        groups["cut", reason].append(f"{producer} -> {consumer}")
    return (notes or ["no vector function"]) + [
        f"{what} ({reason.rule}): {format_list(names, _MOST_NAMES)}: {reason.why}"
        for (what, reason), names in groups.items()
    ]


def consumer_names(graph: Graph, name: str) -> list[str]:
    return list(dict.fromkeys(consumer.name for consumer in graph.consumers[name]))


def explain_template(base: Graph, template: Template) -> list[str]:
    graph = template.graph
    repacked = sum(node.vectorized_strides != graph.by_name[node.name].vectorized_strides for node in base.nodes)
    changes = f"{plural(repacked, 'tensor')} made dense, {plural(len(template.remove_pads), 'RemovePad')} added"
    notes = [f"template {graph.name}: {changes}"]
    for pad in template.remove_pads:
        source = graph.by_name[pad.inputs[0]]
        cause = "a Broadcast writes padded rows" if source.kind is Kind.BROADCAST else "it loads with gaps"
        notes.append(f"RemovePad after {source.name}, for {', '.join(consumer_names(graph, pad.name))}: {cause}")

    store = first_store(graph)
    size = tail_bytes(store)
    rows = f"the first Store, {store.name}, has rows of {'symbolic size' if size is None else f'{size} bytes'}"
    verdicts = {
        "concat_without_remove_pad": "base case dropped (concat_without_remove_pad): the Concat needs no RemovePad",
        "small_tail": f"base case dropped (small_tail): {rows}, under {BLOCK_BYTES}",
        None: f"base case kept: {rows}",
    }
    return [*notes, verdicts[template.drop_reason]]
