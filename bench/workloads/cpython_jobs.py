"""Work for CPython: parses, compiles, tokenizes and compares modules of its own library.

The jobs `training` and `timed` take different modules.
"""

import ast
import collections
import difflib
import io
import re
import sys
import tokenize
from pathlib import Path

MODULES = sorted(Path(ast.__file__).parent.glob("*.py"))
JOBS = {"training": MODULES[0::14], "timed": MODULES[5::14]}

for job in sys.argv[1:]:
    words: collections.Counter[str] = collections.Counter()
    changes = tokens = 0
    for path in JOBS[job]:
        source = path.read_text(encoding="utf-8")
        tree = ast.parse(source)
        compile(tree, path.name, "exec")
        tokens += sum(1 for _ in tokenize.generate_tokens(io.StringIO(source).readline))
        printed = ast.unparse(tree).splitlines()
        changes += len(list(difflib.unified_diff(source.splitlines(), printed)))
        words.update(re.findall(r"[a-z]+", source.lower()))
    print(tokens, changes, words.most_common(3))
