"""The text of loads and stores."""

import re

import pytest

from micro_codegen import emit_load
from tests.micro_codegen.graphs import Sketch
from toolkit import TkError


def short(text):
    return text.replace("AscendC::MicroAPI::", "").replace("AscendC::Reg::", "R::").splitlines()


def unpack(wide):
    to, of = f"uint{wide}_t", f"uint{wide // 2}_t"
    return f"R::UnPack<{to}, {of}>((R::RegTensor<{to}>&)v, (R::RegTensor<{of}>&)v);"


def load(dtype, mode):
    return f"LoadAlign<{dtype}, LoadDist::DIST_{mode}>(v, p + i);"


PLAIN = ["LoadAlign(v, p + i);"]


@pytest.mark.parametrize(
    ("dtype", "widest", "strides", "lines"),
    [
        ("float", None, [1], PLAIN),
        ("float", "half", [1], PLAIN),
        ("int8_t", "half", [64, 1], [load("int8_t", "UNPACK_B8")]),
        ("bool", "int64_t", [1], [load("bool", "UNPACK4_B8"), unpack(64)]),
        ("torch.float16", "DT_FLOAT", [0, 0], [load("half", "UNPACK_B16")]),
        ("uint32_t", "uint64_t", ["w"], [load("uint32_t", "UNPACK_B32")]),
        ("float", "float", [1, 0], [load("float", "BRC_B32")]),
        ("uint8_t", "int64_t", ["w", "w - w"], [load("uint8_t", "BRC_B8"), unpack(16), unpack(32), unpack(64)]),
        ("int64_t", None, [4, 0], ["Load(v, p + i);", "Duplicate(v, v, preg_main);"]),
        ("bool", "bool", [1], PLAIN),
        ("half", "half", [], PLAIN),
    ],
)
def test_load(dtype, widest, strides, lines):
    for _ in range(2):  # A second call must not see the first.
        assert short(emit_load(dtype, widest, strides, "v", "p", "i")) == lines


@pytest.mark.parametrize(
    ("dtype", "widest"), [("int4x2_t", None), ("half", "int4x2_t"), ("double", None), ("f7", None)]
)
def test_a_dtype_that_no_register_holds_is_refused_by_name(dtype, widest):
    with pytest.raises(TkError, match=widest or dtype):
        emit_load(dtype, widest, [1], "v", "p", "i")


def test_a_store_packs_into_temporaries():
    sketch = Sketch(c="n")
    sketch.store(sketch.load("int8"))
    sketch.store(sketch.load("int64"))
    lines = [line.strip() for line in short(sketch.generate().text)]
    start = lines.index("{  // store2")
    assert lines[start + 1 : start + 7] == [
        "R::RegTensor<int8_t> vreg_0_pack_tmp;",
        "R::Pack<uint32_t, uint64_t>((R::RegTensor<uint32_t>&)vreg_0_pack_tmp, (R::RegTensor<uint64_t>&)vreg_0);",
        "MaskReg preg_0_vreg_0_mask_temp;",
        "R::MaskPack(preg_0_vreg_0_mask_temp, preg_0);",
        "StoreAlign<int8_t, StoreDist::DIST_PACK4_B32>"
        "(local_2 + 0 + z0 * ELEMENT_PER_VECTOR_LENGTH, vreg_0_pack_tmp, preg_0_vreg_0_mask_temp);",
        "}",
    ]


@pytest.mark.parametrize(
    ("dtype", "pitch", "is_aligned"),
    [
        ("float32", 104, True),
        ("float32", "8 * Ceiling(n / 8)", True),
        ("float16", "8 * Ceiling(n / 8)", False),
        ("float32", 101, False),
        ("float32", "n", False),
        ("float32", "8 * n + 4", False),
        ("float32", "8 * n / m", False),
    ],
)
def test_aligned_calls_serve_only_rows_that_are_aligned_at_every_size(dtype, pitch, is_aligned):
    sketch = Sketch(r="m", c=3)
    sketch.store(sketch.load(dtype, [pitch, 1]), [pitch, 1])
    function = sketch.generate()
    calls = re.findall(r"::((?:Load|Store)\w*)\(", function.text)
    assert calls == (["LoadAlign", "StoreAlign"] if is_aligned else ["Load", "Store"])
    assert function.warnings == ()
    assert "?" not in function.text
