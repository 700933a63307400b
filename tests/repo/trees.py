"""A repository whose ops can be both packaged and tested, and what tk plans for it with all plugins on."""

import os
from argparse import Namespace
from unittest import mock

from tests.ci_ut.ops_repo import OpsRepo
from toolkit import Build, Workspace
from toolkit.goals.build import plan_build

OPTIONS = """
case $1 in
    --pkg | --experimental | --opkernel | --ophost) ;;
    --soc=* | --ops=* | --vendor_name=*) ;;
esac
"""


def type_of(name):
    return name.title().replace("_", "")


class Ops(OpsRepo):
    def __init__(self, root, cache):
        super().__init__(root, cache)
        self.write({"build.sh": OPTIONS})

    def add(self, directory, files=None, socs=("ascend910b",), kernel=""):
        name = directory.rpartition("/")[2]
        definition = "".join(f'AddConfig("{soc}");\n' for soc in socs) + f"OP_ADD({type_of(name)});\n"
        self.op(directory, "ascend910b", kernel=kernel, files={f"op_host/{name}_def.cpp": definition, **(files or {})})

    def workspace(self, folder=""):
        with mock.patch.dict(os.environ, TK_CACHE_DIR=str(self.cache)):
            return Workspace(self.root / folder)

    def packaged(self, *changed, folder=""):
        """What `tk build --changed` chooses, in this process."""
        workspace = self.workspace(folder)
        changed = changed if isinstance(changed[0], str) else changed[0]
        actions = plan_build(Build(workspace, changed=changed, options=Namespace(dry_run=True)))
        workspace.save_index()
        return sorted({op for action in actions for op in action.labels["ops"].split(",")})

    def dry_run(self, *arguments, **options):
        return self.tk("build", "--dry-run", *arguments, **options)

    def arguments(self, *specs, chips=()):
        """Those that the script is given."""
        workspace = self.workspace()
        build = Build(workspace, specs=specs, chips=workspace.chips.select(chips), options=Namespace(dry_run=True))
        return [word for word in plan_build(build)[0].argv if word.startswith("--")]
