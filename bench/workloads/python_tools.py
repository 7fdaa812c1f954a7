"""Work for python3: parses, prints, compares and indexes modules of its own standard library."""

import ast
import collections
import difflib
import json
import re
from pathlib import Path

words: collections.Counter[str] = collections.Counter()
changes = 0
for path in sorted(Path(ast.__file__).parent.glob("*.py")) * 2:
    source = path.read_text(encoding="utf-8")
    printed = ast.unparse(ast.parse(source))
    changes += len(list(difflib.unified_diff(source.splitlines(), printed.splitlines())))
    words.update(re.findall(r"[a-z]+", source.lower()))
print(changes, len(json.loads(json.dumps(words, indent=1, sort_keys=True))))
