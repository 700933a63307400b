"""The kernel cache's side of `tk build --shard`."""

import json
import shutil
from collections import Counter

import pytest

from cmake_gen.kernel_cache.files import KeyedFiles
from cmake_gen.kernel_cache.kernel import Uncacheable
from cmake_gen.kernel_cache.opc.call import parse_call
from cmake_gen.kernel_cache.shards import is_in_share
from toolkit import Shard
from toolkit.sources import FileFacts

# As in vllm-ascend: a rule for each kernel, which checks for the binary and leaves a stamp.
RULES = """
    while read -r call; do
        out=${call##*--output=} name=${call##*/dynamic/} name=${name%%.json*} name=${name##*/}
        echo "add_custom_command(OUTPUT $name.done COMMAND $call"
        echo "    COMMAND sh -c \\"ls $out/*_${name##*_}.o\\" COMMAND touch $name.done VERBATIM)"
        echo "add_custom_target(make_$name ALL DEPENDS $name.done)"
    done
"""


def test_every_kernel_is_in_one_share_and_one_large_op_is_cut_evenly():
    kernels = [f"RmsNormQuant Ascend950PR_9599 RmsNormQuant_{number:032x}" for number in range(2000)]
    shares = [[number for number in range(1, 9) if is_in_share(kernel, Shard(number, 8))] for kernel in kernels]
    assert {len(found) for found in shares} == {1}
    assert max(Counter(found[0] for found in shares).values()) < 1.25 * len(kernels) / 8


@pytest.mark.slow
@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_a_share_goes_past_the_other_kernels_and_leaves_nothing_in_their_place(nn, generator):
    if generator == "Ninja" and not shutil.which("ninja"):
        pytest.skip("ninja is not installed")
    nn.write({"rules.sh": RULES})
    configure = f'cmake -G "{generator}" -S build/rules -B build/rules && cmake --build build/rules -j1'
    steps = f"| bash rules.sh >> build/rules/CMakeLists.txt; {configure}"
    start = "rm -rf build/rules; mkdir build/rules; echo 'project(rules NONE)' > build/rules/CMakeLists.txt\nexport "
    nn.replace("scripts/kernel/binary_script/build_kernels.sh", '| run_calls "$jobs"', steps)
    nn.replace("scripts/kernel/binary_script/build_kernels.sh", "export ", start)
    shards = [nn.clone(f"shard{number}", nn.root.parent / f"cache{number}") for number in (1, 2)]
    counts = []
    for number, shard in enumerate(shards, 1):
        counts.append(shard.build("--shard", f"{number}/2")["calls"][1])
        made = list(shard.root.glob("build/binary/*/*/*.o")), list(shard.root.glob("build/rules/*.done"))
        assert len(made[0]) == len(made[1]) == counts[-1] > 0
        shard.run("cp", "-r", f"{shard.cache}/.", nn.cache)
    assert sum(counts) == 7
    assert nn.build()["calls"] == (1, 0)
    assert nn.staged() == nn.plain()


def test_a_library_of_direct_compiles_is_counted_and_split(blas):
    names = [f"level1/op{number}/arch22/op{number}.asc" for number in range(6)]
    blas.write({name: f"int {name[7:10]};" for name in (*names, "level1/op0/arch35/op0.asc")})
    blas.write({"include/cann_ops_blas.h": "", "test/CMakeLists.txt": ""})
    shutil.rmtree(blas.root / "src")
    rules = f"build_out/blas.run: {' '.join(f'build/{name}.o' for name in names)}\n\tcat $^ > $@\n"
    blas.write({"Makefile": f"{rules}build/%.o: %\n\tmkdir -p $(@D) && bisheng -MD -c $< -o $@\n"})
    blas.write({"build.sh": "case $1 in --pkg | --soc=* | --ops=*) ;; *) exit 1 ;; esac\nmkdir -p build_out && make"})
    assert blas.build("--dry-run")["estimated_kernels"] == "6"
    shares = []
    for number in (1, 2):
        blas.clone(f"shard{number}").build("--shard", f"{number}/2")
        shares.append(blas.compiled())
    assert all(shares) and sorted(shares[0] + shares[1]) == [f"op{number}" for number in range(6)]
    assert blas.build()["kernels"] == {"compiled": 0, "cached": 6, "uncached": 0}
    blas.append(names[0], "int edit;")
    assert [blas.build()["status"], blas.build()["status"], blas.compiled()] == ["built", "cached", ["op0"]]
    assert blas.is_fresh("bash", "build.sh", "--pkg", file="build_out/blas.run")


@pytest.mark.parametrize("name", ["../other", "a\0b", "\ud800"])
def test_a_binarys_name_cannot_lead_a_shard_to_another_file(tmp_path, name):
    (tmp_path / "p.json").write_text(json.dumps({"op_type": "Gelu", "op_list": [{"bin_filename": name}]}))
    words = ["op.py", "--main_func=gelu", "--input_param=p.json", "--soc_version=s", "--output=out"]
    with pytest.raises(Uncacheable, match="bin_filename"):
        parse_call(words, str(tmp_path), KeyedFiles(FileFacts()))
