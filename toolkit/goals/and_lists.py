"""Make `bash -e` stop when `a` fails in `a && b`. By itself, it goes on to the next command."""

from __future__ import annotations

import re
from dataclasses import dataclass

_CHECK = "; (exit $?); }"
"""It only repeats the status. So it stops the script where `-e` applies, and changes nothing elsewhere."""
_TOKEN = re.compile(
    r"""(?P<blank>(?:[ \t]|\\\n)+|\#.*)
    | <<-?[ \t]*(?P<heredoc>(?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()])+)
    | (?P<operator>&&|\|\||\|&?|;;?&?|&(?!>)|\n|\((?!\()|\))
    | <<<|&>|[<>]&|>\||[<>](?!\()""",
    re.VERBOSE,
)
_CLOSERS = {"(": ")", "{": "}", "[[": "]]", "if": "fi", "case": "esac"}
_CLOSERS |= dict.fromkeys(("for", "select", "while", "until"), "done")
_BEFORE_A_COMMAND = frozenset(("(", "{", "if", "then", "elif", "else", "while", "until", "do"))
_IS_TEST = re.compile(r"(\[\[?|!|test|command -v|which|type|hash)\s|\(\(").match
_STATUS_IS_USED = re.compile(r"[\s;]*(\Z|[^;&|\n]*\$(\?|\{?PIPESTATUS))").match
"""After a list: the script ends there, or the very next command reads the status."""
_QUOTED = re.compile(r"\\.|'[^']*'|\$'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`", re.DOTALL)
_OPENS = re.compile(r'[$<>@?*+!=]?\(|\$\{|"')
_TOO_HARD = re.compile(r"\bcase\s|\s#|(?<!<)<<-?\s*['\"\\A-Za-z_]")
"""Inside `$(...)`, these may hold a quote or a bracket that closes nothing."""


@dataclass
class _List:
    """The commands since the last `;`, at one depth."""

    closer: str
    start: int | None = None
    """The position of its first command that is not a test."""
    may_hide: bool = False
    """Whether an operator follows that command, so that bash would go on after its failure."""
    is_handled: bool = False
    """Whether it has a `||`."""
    wants_command: bool = True


def with_checked_lists(script: str) -> str:
    """A list with `||`, and tests at the start of one, are meant to fail, and stay as they are.

    If this cannot follow the quotes and brackets, the whole script stays as it is.
    """
    if "&&" not in script:
        return script
    stack, heredocs, insertions = [_List("")], list[str](), list[tuple[int, str]]()
    position = end = 0
    last, before_keyword = "", False

    def end_list(*, check: bool = True) -> None:
        done = stack[-1]
        if check and done.may_hide and not done.is_handled and done.start is not None:
            insertions.extend(((done.start, "{ "), (end, _CHECK)))
        stack[-1] = _List(done.closer)

    while position < len(script):
        start, token = position, _TOKEN.match(script, position)
        if (position := token.end() if token else _end_of_word(script, position)) < 0:
            return script
        text, kind, current = script[start:position], token and token.lastgroup, stack[-1]
        if kind == "blank":
            continue
        is_keyword = current.wants_command or before_keyword
        before_keyword = last == "function"
        if text == "\n":
            position = _after_heredocs(script, position, heredocs)
        if current.closer == "]]":
            stack = stack[:-1] if text == "]]" else stack
        elif text in ("&&", "||"):
            current.may_hide |= current.start is not None
            current.is_handled |= text == "||"
            current.wants_command = True
        elif text == "\n" and last in ("&&", "||", "|", "|&"):
            continue
        elif text == current.closer and (is_keyword or text == ")"):
            end_list(check=False)  # Only a `)` comes with no `;` before it, and its status does count.
            stack.pop()
            before_keyword = True
        elif text[0] in ";\n" or text in ("&", ")"):  # This `)` ends a pattern of `case`.
            end_list(check=text != "&" and not _STATUS_IS_USED(script, start))
        elif text in ("|", "|&"):
            current.wants_command = True
        else:
            continues = is_keyword and text in _BEFORE_A_COMMAND and text not in _CLOSERS  # Such as `then`.
            starts_pipeline = current.wants_command and not continues and last not in ("|", "|&", "!", "time")
            if starts_pipeline and current.start is None:
                current.start = None if _IS_TEST(script, start) else start
            current.wants_command = continues or (is_keyword and text in ("!", "time"))
            if text in _CLOSERS and (is_keyword or text == "("):
                stack.append(_List(_CLOSERS[text], wants_command=text in _BEFORE_A_COMMAND))
            if token and kind == "heredoc":
                heredocs.append(re.sub(r"""['"\\]""", "", token["heredoc"]))
        last, end = text, position
    for place, text in sorted(insertions, reverse=True) if len(stack) == 1 else ():
        script = script[:place] + text + script[place:]
    return script


def _end_of_word(script: str, position: int) -> int:
    """With its quotes and substitutions; -1 if their end is not certain."""
    closers: list[str] = []
    while position < len(script):
        char, in_string = script[position], closers[-1:] == ['"']
        quoted, opens = _QUOTED.match(script, position), _OPENS.match(script, position)
        if closers[-1:] == [")"] and _TOO_HARD.match(script, position):
            return -1
        if closers and char == closers[-1]:
            closers.pop()
        elif quoted and not (in_string and char in "'$"):
            position = quoted.end() - 1
        elif opens and (char == "$" or not in_string) and (closers or char != "(" or script.startswith("((", position)):
            closers.append({"(": ")", "{": "}", '"': '"'}[opens[0][-1]])
            position = opens.end() - 1
        elif not closers and char in " \t\n;&|<>()":
            return position
        position += 1
    return -1 if closers else position


def _after_heredocs(script: str, position: int, names: list[str]) -> int:
    while names:
        found = re.compile(rf"^\t*{re.escape(names.pop(0))}$\n?", re.MULTILINE).search(script, position)
        position = found.end() if found else len(script)
    return position
