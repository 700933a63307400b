"""What a C++, CMake or Python file says. Public, like `toolkit` itself."""

from toolkit.lazy import lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from toolkit.engine.facts import FileFacts as FileFacts
    from toolkit.engine.facts import FileReader as FileReader
    from toolkit.sources.cpp import CPP_SUFFIXES as CPP_SUFFIXES
    from toolkit.sources.cpp import HEADER_SUFFIXES as HEADER_SUFFIXES
    from toolkit.sources.cpp import SOURCE_SUFFIXES as SOURCE_SUFFIXES
    from toolkit.sources.cpp import without_comments as without_comments
    from toolkit.sources.includes import included_files as included_files
    from toolkit.sources.includes import read_includes as read_includes
    from toolkit.sources.index import Index as Index
    from toolkit.sources.symbols import Symbols as Symbols
    from toolkit.sources.symbols import read_symbols as read_symbols
else:
    __all__, __getattr__ = lazy_exports(
        __name__,
        {
            "cpp": "CPP_SUFFIXES HEADER_SUFFIXES SOURCE_SUFFIXES without_comments",
            "includes": "included_files read_includes",
            "index": "FileFacts FileReader Index",
            "symbols": "Symbols read_symbols",
        },
    )
