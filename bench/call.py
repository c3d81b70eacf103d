"""Runs the pickled call in the file named, and prints the seconds that it returns."""

import pickle
import sys
from pathlib import Path

print(pickle.loads(Path(sys.argv[1]).read_bytes())())
