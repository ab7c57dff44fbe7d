"""Fixes for findings. Each has been checked: on the changed text the finding is gone, and nothing else is worse.

Nothing here writes a file; `warplint.fixes.files` does. Importing this package imports LibCST.

    fixes_for(finding, sources)     the checked fixes for one finding, the best first
    fix_all(path, sources=sources)  every fix for a file, applied one after another

`sources` is unsaved text by path, as for `warplint.check`, and the finding must come from a check of that same text. A
notebook's text is its JSON. Both functions also take the `settings`, `config`, `isolated`, `cache` and `jobs` of
`check`. New text is that of the whole file, by absolute path, and keeps the line ends of the old.
"""

from warplint.fixes.fixing import Fix, Fixed, fix_all, fixes_for

__all__ = ["Fix", "Fixed", "fix_all", "fixes_for"]
