"""The reader of CMake calls, against CMake."""

import shutil

import pytest

from toolkit import cmake_calls

ARGUMENTS = [
    "a\u3000b c",
    "a\u00a0b",
    "$(X) -I$(A)/b",
    'a"$(X) b"c',
    '"one\r\ntwo"',
    "[[\r\none\r\ntwo]]",
    "a$ $b # c\r\n d",
]


@pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")
def test_arguments_are_split_as_cmake_splits_them(repo):
    calls = "".join(f"show({arguments})\n" for arguments in ARGUMENTS)
    show = 'function(show)\nstring(JOIN "|" text ${ARGV})\nmessage("${text}@")\nendfunction()\n'
    repo.write({"s.cmake": (show + calls).encode()})
    ours = "".join(f"{'|'.join(call.arguments)}@\n" for call in cmake_calls(calls))
    assert ours == repo.run("cmake", "-P", "s.cmake").stderr
