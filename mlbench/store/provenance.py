"""What computes a cell: the libraries and the hardware."""

import platform
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

from mlbench.core.hashing import digest
from mlbench.core.registry import DISTRIBUTION


@cache
def library_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "scikit-learn")}
    return {"python": platform.python_version(), "mlbench": version(DISTRIBUTION)} | libraries


@cache
def machine() -> str:
    """The kind of computer, which names neither the host nor its user."""
    described = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", described.read_text("utf-8")) if described.is_file() else None
    return f"{platform.system()}, {model[1] if model else platform.processor() or platform.machine()}"


@cache
def drawing_code() -> str:
    """A digest of what draws the splits and the built-in noise. While it stays the same, so do the draws."""
    package = Path(__file__).parents[1]
    patterns = ["noise/*.py", "core/hashing.py"]
    patterns += [f"experiment/{name}.py" for name in ("protocol", "preparation", "twins")]
    sources = [file.read_bytes() for pattern in patterns for file in sorted(package.glob(pattern))]
    return digest(*sources, library_versions(), version("iterative-stratification"))
