"""Nothing is written into the user's home but under its cache folder."""

import os
from pathlib import Path


def cache_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


def confine_matplotlib() -> None:
    """Matplotlib, which Lightning imports too, would create a settings folder for a user who has none."""
    if not Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "matplotlib").exists():
        os.environ.setdefault("MPLCONFIGDIR", str(cache_home() / "matplotlib"))
