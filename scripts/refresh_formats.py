"""Write the list of formats in docs/formats.md from the registry."""

import inspect
import re
from pathlib import Path

from dataviz.io.formats import FORMATS

PAGE = Path(__file__).parents[1] / "docs/formats.md"


def refreshed(page):
    rows = ["| holds | format | suffixes | what is read |", "|---|---|---|---|"]
    for each in sorted(FORMATS, key=lambda each: each.role):
        suffixes = each.suffixes.replace("*", "any").split()
        if len(suffixes) > 9:
            suffixes = ["any"]
        about = " ".join(inspect.getdoc(each.read).split())
        rows.append(f"| {each.role} | {each.name} | {' '.join(suffixes)} | {about} |")
    return re.sub(r"(?m)^\| holds \|.*(\n\|.*)*", lambda _: "\n".join(rows), page)


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text("utf-8")), "utf-8")
