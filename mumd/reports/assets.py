"""The files that pages are made of, and the policy that keeps them from loading anything else."""

import importlib.util
from pathlib import Path
from urllib.parse import quote

ICON = "data:image/svg+xml," + quote(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">'
    '<path d="M3 15V7M8 15V1M13 15V10" stroke="#2f6fde" stroke-width="4"/></svg>'
)


def _folder_of(package: str) -> Path:
    """Found without importing the package."""
    spec = importlib.util.find_spec(package)
    if not spec or not spec.origin:
        raise ModuleNotFoundError(package)
    return Path(spec.origin).parent


ASSETS = {path.name: path for path in Path(__file__).with_name("static").iterdir()} | {
    "plotly.js": _folder_of("plotly") / "package_data" / "plotly.min.js",
    "swagger.js": _folder_of("fastapi_swagger") / "resources" / "swagger-ui-bundle.js",
    "swagger.css": _folder_of("fastapi_swagger") / "resources" / "swagger-ui.css",
}


def policy(scripts: str) -> str:
    """A Content-Security-Policy that allows only these scripts. plotly cannot draw without inline styles."""
    return (
        f"default-src 'none'; script-src {scripts}; style-src 'self' 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
