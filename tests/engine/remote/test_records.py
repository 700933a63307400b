"""A shared result comes with the record of what its run read, and is checked against this machine."""

import pytest

from tests.engine.remote.checkouts import clone, one_step, sources
from toolkit.engine.observe.record import Facts
from toolkit.engine.remote import reapi_pb2 as pb

pytestmark = pytest.mark.server


def test_machines_with_different_headers_each_find_their_own_result(repo, server, tmp_path):
    one_step(repo, "cat $CPATH/v.h > out", env=[f"CPATH={tmp_path}/sdk"])
    for header, source in [("a", "local"), ("b", "local"), ("a", "remote-cache"), ("b", "remote-cache")]:
        repo.write({"../sdk/v.h": header})
        machine = clone(repo)
        assert sources(machine.tk("build", "--remote", server.url)) == {source: 1}
        assert machine.read("dist/step/out") == header
    repo.write({"../sdk/v.h": "c"})
    assert sources(machine.tk("build")) == {"local": 1}


def test_nothing_of_a_private_file_reaches_the_server(repo, relay, tmp_path):
    repo.write({"../home/diary": "secret"})
    one_step(repo, f"wc -c < {tmp_path}/home/diary > out")
    repo.append("BUILD", "build_step(name='public', command='sort < /dev/null > o', outputs=['o'])")
    assert (
        f"//:step is not shared, since it used {tmp_path}/home/diary" in repo.tk("build", "--remote", relay.url).stderr
    )
    batches = map(pb.BatchUpdateBlobsRequest.FromString, relay.requests["BatchUpdateBlobs"])
    sent = [blob.data for batch in batches for blob in batch.requests]
    sent += [repr(facts.answers).encode() for facts in map(Facts.decode, sent) if facts]
    assert any(b"PATH:/sort" in data for data in sent) and not any(b"diary" in data for data in sent)
    assert sources(clone(repo).tk("build", "--remote", relay.url)) == {"remote-cache": 1, "local": 1}
