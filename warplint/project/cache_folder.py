"""Makes the cache folder, marked so that git and backup tools pass over it."""

from pathlib import Path

DEFAULT_NAME = ".warplint_cache"
_MARKERS = {".gitignore": "*\n", "CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55\n"}


def prepare(folder: Path) -> Path | None:
    """The folder, or None if it cannot be made: a read-only checkout is checked without a cache."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if next(folder.iterdir(), None) is None:  # never hide from git a folder that holds the user's own files
            for name, text in _MARKERS.items():
                (folder / name).write_text(text)
    except OSError:
        return None
    return folder
