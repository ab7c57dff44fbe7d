"""Fixes for findings. Each has been checked: on the changed text the finding is gone, and nothing else is worse.

Only `write` touches a file. Importing this package imports LibCST.

    fixes_for(finding, sources)     the checked fixes for one finding, the best first
    fix_all(path, sources=sources)  every fix for a file, applied one after another
    write(fix_all(folder))          put them on disk

`sources` is unsaved text by path, as for `warplint.check`, and the finding must come from a check of that same text. A
notebook's text is its JSON. The first two also take the `settings`, `config`, `isolated`, `cache` and `jobs` of
`check`. New text is that of the whole file, by absolute path, and keeps the line ends of the old.
"""

from warplint.fixes.fixing import Fix, Fixed, fix_all, fixes_for
from warplint.fixes.writing import Written, write

__all__ = ["Fix", "Fixed", "Written", "fix_all", "fixes_for", "write"]
