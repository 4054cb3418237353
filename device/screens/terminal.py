"""The small display as text."""

import numpy as np
from PIL import Image

# The bit of each dot in a Braille cell of 4 rows by 2 columns.
_DOTS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])


def as_braille(image: Image.Image) -> str:
    """128×64 pixels become 64 columns by 16 rows, in a frame."""
    lit = np.asarray(image.convert("1")).reshape(image.height // 4, 4, image.width // 2, 2)
    cells = 0x2800 + np.einsum("rycx,yx->rc", lit, _DOTS)
    edge = "─" * cells.shape[1]
    return "\n".join([f"┌{edge}┐", *(f"│{''.join(map(chr, row))}│" for row in cells), f"└{edge}┘"])
