"""`pants test`, through one `tk test`, so that tk runs the tests in parallel and each has its own verdict."""

from __future__ import annotations

from dataclasses import dataclass, replace

from pants.core.goals.test import TestFieldSet, TestRequest, TestResult, TestSubsystem
from pants.core.util_rules.partitions import Partition, PartitionerType, Partitions
from pants.engine.internals.session import SessionValues
from pants.engine.rules import collect_rules, rule
from pants.util.logging import LogLevel

from tk_pants.calls import make_test_result, run_process, snapshot_of
from tk_pants.client import read_answer
from tk_pants.subsystem import Tk
from tk_pants.targets import TkDependenciesField


@dataclass(frozen=True)
class TkTestFieldSet(TestFieldSet):
    required_fields = (TkDependenciesField,)


class TkTestRequest(TestRequest):
    tool_subsystem = Tk
    field_set_type = TkTestFieldSet
    partitioner_type = PartitionerType.CUSTOM


@dataclass(frozen=True)
class TestRun:
    """The targets that are tested together."""

    addresses: tuple[str, ...]
    description: None = None


@rule(desc="Ask tk which targets have tests")
async def find_tests(request: TkTestRequest.PartitionRequest, tk: Tk, session: SessionValues) -> Partitions:
    field_sets = {field_set.address.spec: field_set for field_set in request.field_sets}
    if tk.skip or not field_sets:
        return Partitions()
    result = await run_process(tk.process(session, "tested", field_sets))
    run = TestRun(tuple(read_answer(result.stdout, result.stderr)["addresses"]))
    return Partitions(Partition((field_sets[address],), run) for address in run.addresses)


@rule(desc="Test with tk", level=LogLevel.DEBUG)
async def run_test(batch: TkTestRequest.Batch, tk: Tk, test: TestSubsystem, session: SessionValues) -> TestResult:
    # Every batch asks for the same process, which Pants therefore runs once.
    flags = ["--force"] if test.force else []
    result = await run_process(tk.process(session, "test", batch.partition_metadata.addresses, *flags))
    address = batch.single_element.address
    verdict = read_answer(result.stdout, result.stderr)["verdicts"][address.spec]
    own = replace(result, exit_code=0 if verdict["ok"] else 1, stdout=verdict["output"].encode(), stderr=b"")
    report = await snapshot_of(result.output_digest)
    return make_test_result(own, address=address, output_setting=test.output, xml_results=report)


def rules() -> list[object]:
    return [*collect_rules(), *Tk.rules(), *TkTestRequest.rules()]
