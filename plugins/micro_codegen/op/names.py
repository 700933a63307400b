"""What an op and its parameters are called in C++. A name that could not compile is refused."""

from __future__ import annotations

import re
from collections.abc import Iterable

from micro_codegen.cpp.text import identifier
from toolkit import TkError

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept const constexpr
    continue decltype default delete do double else enum explicit export extern false float for friend goto half if
    inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public
    register requires restrict return short signed sizeof static struct switch template this throw true try typedef
    typeid typename union unsigned using virtual void volatile while xor xor_eq errno linux unix stdin stdout stderr
""".split()  # noqa: SIM905
_NAMESPACES = ("main", "std", "ge", "gert", "fe", "ops", "optiling", "host_model")
_CANN_PARAMETERS = ("workspaceSize", "executor", "kernelName", "implMode")
_OUR_VARIABLES = re.compile(
    r"attrs|cols|context|dType|elements|inverseLength|kernel|length|pipe|rows|steps|tiling|tilingData|workspace"
    r"|count|preg|scalar|sreg|z\d"
    r"|\w+(Pitch|Shape|Part\d+|PerCore|PerTile)"
)


def type_of(op_name: str) -> str:
    """`RmsNorm` for `rms_norm`."""
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z][a-z0-9]*)*", op_name) or op_name in (*_KEYWORDS, *_NAMESPACES):
        raise TkError(
            f"an op has the name of its folder, and {op_name!r:.80} cannot name one; use words in lower case that "
            "start with a letter, such as rms_norm_v2, and no word that C++ or CANN has taken"
        )
    return "".join(map(str.capitalize, identifier(op_name).split("_")))


def public_name(name: str) -> str:
    """Of an input, an output or an attribute in the op's definition, and so in its aclnn function."""
    spelt = identifier(name)
    if not re.fullmatch(r"_*[A-Za-z]\w*", spelt) or _camel(spelt) in (*_KEYWORDS, *_CANN_PARAMETERS):
        raise TkError(f"{name!r} cannot name a parameter in C++; rename it")
    return spelt


def variable(name: str) -> str:
    """Of the same parameter in the generated code."""
    camel = _camel(public_name(name))
    return f"{camel}Arg" if _OUR_VARIABLES.fullmatch(camel) else camel


def refuse_namesakes(names: Iterable[str]) -> None:
    """CANN makes a macro of each name in upper case, so case and underscores tell no two apart."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(variable(name).lower(), name)) != name:
            raise TkError(f"{other!r} and {name!r} would have the same name in C++; rename one")


def _camel(name: str) -> str:
    first, *rest = filter(None, name.split("_"))
    first = first.lower() if first.isupper() else first[0].lower() + first[1:]
    return first + "".join(word[0].upper() + word[1:] for word in rest)
