import hashlib
import os
import time

from toolkit.sources import FileFacts, FileReader, included_files, read_includes

PARSED = []


@FileReader
def read_words(text):
    PARSED.append(text)
    return text.split()


def test_a_file_is_parsed_again_only_when_its_content_changes(tmp_path):
    file, state = tmp_path / "a", tmp_path / "state"
    file.write_bytes(b"\xef\xbb\xbfone\r\ntwo")
    facts = FileFacts(state)
    assert facts.read(read_words, str(file)) == ["one", "two"]
    facts.save()
    file.touch()
    facts = FileFacts(state)
    assert facts.read(read_words, str(file)) == ["one", "two"]
    assert PARSED == ["one\ntwo"]

    time.sleep(0.03)
    before, old = file.stat(), facts.digest(str(file))
    file.write_bytes(b"\xef\xbb\xbfone\r\nsix")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert facts.read(read_words, str(file)) == ["one", "six"]
    assert old != facts.digest(str(file)) == hashlib.sha256(file.read_bytes()).hexdigest()
    assert (facts.digest(f"{file}.gone"), facts.read(read_words, f"{file}.gone")) == ("", [])


def test_a_header_counts_in_every_folder_unless_it_lies_beside_its_includer():
    files = {"src/a.cpp": '#include "b.h"\n#include <c.h>\n#include M', "src/b.h": '#include "a.cpp"', "m.h": ""}
    files |= dict.fromkeys(["src/c.h", "x/b.h", "x/c.h", "y/c.h"], "")
    found = included_files(
        ["src/a.cpp"],
        ["x", "y"],
        includes=lambda path: read_includes.parse(files[path]),
        locate=lambda path: path if path in files else None,
        through_macro=lambda path, macro: [f"{macro.lower()}.h"],
    )
    assert found == ["src/a.cpp", "src/b.h", "x/c.h", "y/c.h", "m.h"]
