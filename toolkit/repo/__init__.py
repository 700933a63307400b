"""What an operator repository is, and what a change in it reaches. Public, like `toolkit` itself."""

from toolkit.lazy import lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from toolkit.repo.discovery import MODULE_KEYWORDS as MODULE_KEYWORDS
    from toolkit.repo.discovery import OpFolder as OpFolder
    from toolkit.repo.discovery import read_op as read_op
    from toolkit.repo.discovery import read_registrations as read_registrations
    from toolkit.repo.include_graph import IncludeGraph as IncludeGraph
    from toolkit.repo.include_graph import Program as Program
    from toolkit.repo.kind import RepositoryKind as RepositoryKind
    from toolkit.repo.reach import Product as Product
    from toolkit.repo.reach import Reach as Reach
    from toolkit.repo.repository import Repository as Repository
    from toolkit.repo.search import Staging as Staging
    from toolkit.repo.source_tree import THIRD_PARTY as THIRD_PARTY
    from toolkit.repo.source_tree import SourceTree as SourceTree
    from toolkit.repo.third_party import ThirdParty as ThirdParty
else:
    __all__, __getattr__ = lazy_exports(
        __name__,
        {
            "discovery": "MODULE_KEYWORDS OpFolder read_op read_registrations",
            "include_graph": "IncludeGraph Program",
            "kind": "RepositoryKind",
            "reach": "Product Reach",
            "repository": "Repository",
            "search": "Staging",
            "source_tree": "THIRD_PARTY SourceTree",
            "third_party": "ThirdParty",
        },
    )
