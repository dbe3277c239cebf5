#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Checks that the folders under src/ depend one way. Usage: check_layers.py SOURCE_FOLDER"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder includes only from itself and from the rows above its own.
LAYERS = [
    ["base"],
    ["object", "profile"],
    ["binaries"],
    ["sources", "symbolize", "disasm", "unwind"],
    ["api", "formats", "analysis"],
    ["report", "net", "record"],
    ["driver"],
    ["shell", "web"],
    ["cli"],
]
ROW_OF = {folder: row for row, folders in enumerate(LAYERS) for folder in folders}


def faults(root: Path) -> Iterator[str]:
    for path in sorted(p for p in root.rglob("*") if p.suffix in (".c", ".cc", ".h", ".def")):
        folder = path.relative_to(root).parts[0]
        if folder not in ROW_OF:
            yield f"{path}: the folder {folder} has no layer"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            include = re.match(r'\s*#\s*include "([^/"]+)/', line)
            if include and include[1] != folder and ROW_OF.get(include[1], len(LAYERS)) >= ROW_OF[folder]:
                yield f"{path}:{number}: {folder} may not include from {include[1]}"


def main() -> int:
    found = list(faults(Path(sys.argv[1])))
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
