"""Takes the client's modules from the project's one source tree."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ClientModules(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        in_sdist = (here / "PKG-INFO").exists()  # which holds its own copy
        package = here / "antiphon" if in_sdist else here.parent / "src/antiphon"
        included = build_data["force_include"]
        included[str(package / "LICENSE" if in_sdist else here.parent / "LICENSE")] = (
            "antiphon/LICENSE"
        )
        for pattern in self.config["files"]:
            for path in package.glob(pattern):
                included[str(path)] = f"antiphon/{path.relative_to(package).as_posix()}"
