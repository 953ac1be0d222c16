"""The GitHub Actions workflow."""

import json
import sys
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

from ._writing import Files, quoted, template


def known_source() -> str | None:
    """The commit that this sureval was installed from, if a CI job could fetch it too."""
    for name in ("sureval-workspace", "sureval-cli"):
        for found in metadata.distributions(name=name):
            origin = json.loads(found.read_text("direct_url.json") or "{}")
            url = urlsplit(origin.get("url", ""))
            if url.scheme == "https" and (commit := origin.get("vcs_info", {}).get("commit_id")):
                return f"git+https://{url.netloc.rpartition('@')[2]}{url.path}@{commit}"
    return None


def workflow_file(root: Path) -> Files:
    """GitHub reads workflows only at the top of the repository, which may be above the project."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    folder, source = root.relative_to(top), known_source()
    text = template(
        "workflow.yml",
        folder=quoted(folder.as_posix()),
        report=quoted((folder / "sureval-report").as_posix()),
        source=quoted(source) if source else "${{ vars.SUREVAL_SOURCE }}",
        python="{}.{}".format(*sys.version_info[:2]),
    )
    return {top / ".github" / "workflows" / "sureval.yml": text.encode()}
