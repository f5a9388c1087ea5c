# SPDX-License-Identifier: GPL-2.0
"""Settings for Sphinx. "srctree" is the source of a kernel."""
import os
import sys
from pathlib import Path

kernel: Path = Path(os.environ["srctree"])
sys.path.insert(0, str(kernel / "Documentation/sphinx"))

project: str = "Weir"
extensions: list[str] = ["kerneldoc", "automarkup"]
exclude_patterns: list[str] = ["output"]
highlight_language: str = "none"

kerneldoc_bin: str = str(kernel / "scripts/kernel-doc")
kerneldoc_srctree: str = str(Path(__file__).resolve().parent.parent)

html_title: str = "The Weir manual"
html_show_copyright: bool = False
html_static_path: list[str] = ["sphinx-static"]
html_sidebars: dict[str, list[str]] = {
    "**": ["about.html", "searchbox.html", "navigation.html"],
}
html_theme_options: dict[str, str] = {
    "description": "RoCEv2 in software",
    "font_family": "sans-serif",
    "head_font_family": "sans-serif",
    "font_size": "15px",
    "page_width": "1180px",
    "sidebar_width": "230px",
    "body_min_width": "0",
}
