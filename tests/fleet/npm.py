"""Independent references that come from npm."""

import shutil
import subprocess

import pytest


def install(folder, *packages):
    """These packages, or those of the folder's package.json."""
    npm = shutil.which("npm") or pytest.skip("npm is not installed")
    options = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    command = [npm, "install", "--prefer-offline", "--prefix", folder, *options, *packages]
    installed = subprocess.run(command, capture_output=True, text=True)
    if installed.returncode:
        pytest.skip(f"npm could not install what the test needs: {installed.stderr}")
