"""Ships the repository's runnable examples inside the package, for `sureval init --example`."""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_GENERATED = {".sureval", "__pycache__"}


class Examples(BuildHookInterface):
    def initialize(self, version, build_data):
        # An editable install reads the checkout, and a wheel built from an sdist has them already.
        if version == "editable" or Path(self.root, "src/sureval_cli/examples").is_dir():
            return
        examples = Path(self.root).parent.parent / "examples"
        package = "src/sureval_cli" if self.target_name == "sdist" else "sureval_cli"
        for project in examples.glob("*/sureval.yaml"):
            for file in project.parent.rglob("*"):
                inside = file.relative_to(examples)
                if file.is_file() and _GENERATED.isdisjoint(inside.parts):
                    build_data["force_include"][str(file)] = (
                        f"{package}/examples/{inside.as_posix()}"
                    )
