"""Print NOTICES.txt: the licences of what the command and the Python package hold on Linux, macOS or Windows."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TARGETS = ["x86_64-unknown-linux-gnu", "aarch64-apple-darwin", "x86_64-pc-windows-msvc"]
INTRODUCTION = """\
unbraid's binaries hold the crates below, unchanged. The source of each is at https://crates.io/crates/NAME/VERSION.
Where a crate offers the MIT licence among others, that one is taken. A crate that comes without a text is under the
standard text of the licence that it names: https://spdx.org/licenses/. scripts/notices.py makes this file.
"""


def cargo(*words: str) -> str:
    return subprocess.check_output(["cargo", *words, "--locked"], cwd=ROOT, text=True)


def shipped() -> list[Any]:
    targets = [f"--target={target}" for target in TARGETS]
    tree = cargo("tree", "--package=unbraid-py", "--edges=normal,no-proc-macro", "--prefix=none", *targets)
    linked = set(re.findall(r"^(\S+) v(\S+)", tree, re.MULTILINE))
    crates = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    return [crate for crate in crates if crate["source"] and (crate["name"], crate["version"]) in linked]


def texts(crate: Any) -> list[str]:
    folder = Path(crate["manifest_path"]).parent
    found = [*folder.glob("*"), *folder.glob("*/*")]
    files = sorted(file for file in found if file.is_file() and re.match("(?i)(un)?licen[cs]e|copy|notice", file.name))
    mit = [file for file in files if "MIT" in file.name.upper() and "AND" not in crate["license"]]
    return [file.read_text(errors="replace").strip() for file in mit or files]


def section(names: list[str], text: str) -> str:
    return "\n".join(["=" * 100, *names, "-" * 100, text, ""])


if __name__ == "__main__":
    holders, spelt = defaultdict(list), dict[str, str]()
    for crate in shipped():
        for text in texts(crate) or ["(No text comes with these.)"]:
            words = " ".join(text.split())
            spelt.setdefault(words, text)
            holders[words].append(f"{crate['name']} {crate['version']}: {crate['license']}")
    print(INTRODUCTION)
    print(section(["The font DejaVu Sans"], (ROOT / "crates/unbraid-io/LICENSE-DEJAVU").read_text()))
    for words, names in holders.items():
        print(section(list(dict.fromkeys(names)), spelt[words]))
