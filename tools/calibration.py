"""Writes the default model's calibration. Run it after changing the probes."""

from pathlib import Path

from hardwon.search import calibration
from hardwon.search.embedding import choose

if __name__ == "__main__":
    path = Path(calibration.__file__).with_name(calibration.DEFAULT_FILE)
    path.write_text(calibration.measure(choose(None)).dump() + "\n", "ascii")
