import random
import subprocess

from toolkit.sources import cmake


def test_commands_are_read_as_cmake_reads_them(tmp_path):
    rng = random.Random(1)
    words = ["a", "b_1", '"x y"', '"(#"', '""', "[[p)]]", "[=[q]]r]=]", "-DX=1", '"two\nlines"', "卷积", '"a\\\nb"']
    gaps = [" ", "\n", "\t", " # show(no)\n", " #[[ ) ]] "]
    lists = ("".join(rng.choice(words) + rng.choice(gaps) for _ in range(rng.randrange(6))) for _ in range(200))
    text = "\n".join(f"{rng.choice(['show', 'SHOW '])}({arguments})" for arguments in lists)
    show = """function(show)
      set(i 0)
      while(i LESS ARGC)
        string(APPEND line "<${ARGV${i}}>")
        math(EXPR i "${i}+1")
      endwhile()
      message("${line}|")
    endfunction()
    """
    (tmp_path / "calls.cmake").write_text(show + text, encoding="utf-8")
    said = subprocess.run(["cmake", "-P", "calls.cmake"], cwd=tmp_path, capture_output=True, check=True).stderr.decode()
    ours = "".join(
        "".join(f"<{word}>" for word in arguments) + "|\n" for _, arguments in cmake.read_commands.parse(text)
    )
    assert ours == said


def test_variables_that_refer_to_each_other_end():
    commands = cmake.read_commands.parse('set(A "x;${B}")\nset(B ${A} ${A} y CACHE STRING "")')
    assert cmake.list_items(["${A}", "${C}"], commands) == ["x", "y", "${C}"]


def test_a_condition_of_any_length_is_judged():
    condition = " OR ".join(f"ASCEND_COMPUTE_UNIT STREQUAL soc{number}" for number in range(3000))
    commands = cmake.read_commands.parse(f"if({condition})\nyes()\nelse()\nno()\nendif()")
    assert [list(cmake.reached(commands, soc)) for soc in ("soc7", "other")] == [[("yes", ())], [("no", ())]]
