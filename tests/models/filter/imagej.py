"""ImageJ's own Fractal Box Count, as Debian packages it."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np

JAR = Path("/usr/share/java/ij.jar")
MISSING = (
    None
    if JAR.exists() and shutil.which("javac")
    else "needs ImageJ and a JDK (imagej, default-jdk-headless)"
)


class ImageJ:
    def __init__(self, folder):
        self.folder = Path(folder)
        source = Path(__file__).with_name("BoxCounts.java")
        subprocess.run(["javac", "-cp", JAR, "-d", folder, source], check=True)

    def count(self, mask, grid, sizes, repeats=1):
        """The (grid, grid, sizes) counts, and the seconds that each repeat took."""
        raw = self.folder / "mask.raw"
        (mask * np.uint8(255)).tofile(raw)
        java = [
            "java",
            "-Djava.awt.headless=true",
            "-cp",
            f"{JAR}:{self.folder}",
            "ij.plugin.filter.BoxCounts",
        ]
        numbers = map(str, (*mask.shape[::-1], grid, repeats, *sizes))
        printed = subprocess.run([*java, raw, *numbers], capture_output=True, text=True, check=True).stdout
        lines = [
            line.split(" ", 1) for line in printed.splitlines() if line.startswith(("counts", "seconds"))
        ]
        *counts, seconds = (json.loads(values) for _, values in lines)
        return np.reshape(counts, (grid, grid, -1)), seconds
