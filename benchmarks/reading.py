"""CPU seconds to read and check plain JSON Lines, beside another checkout's.

python -m benchmarks.reading ../shared/data/hipe2020-fr --against PATH/services
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

OWN = Path(__file__).parents[1] / "services"
ROUNDS = 5

# Release 0.1.0 has the scan under another name.
_TIMED = """
import sys, time, timeit
from pathlib import Path
from veriroute.settings import Settings
try:
    from veriroute.inputs.folder import FolderScan
except ImportError:
    from veriroute.ingest.folder import Reading as FolderScan
settings = Settings()
scan = lambda: sum(1 for _ in FolderScan(Path(sys.argv[1]), settings).documents())
print(min(timeit.repeat(scan, "import gc; gc.enable()", time.process_time, 4, 1)))
"""


def seconds(source: Path, folder: Path) -> float:
    command = [sys.executable, "-c", _TIMED, str(folder)]
    return float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(source)}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--against", type=Path, required=True)
    arguments = parser.parse_args()
    for folder in arguments.folders:
        rounds = [(seconds(OWN, folder), seconds(arguments.against, folder)) for _ in range(ROUNDS)]
        own, other = map(min, zip(*rounds, strict=True))
        print(f"{folder.name}: {own:.3f} s against {other:.3f} s, {own / other - 1:+.0%}")


if __name__ == "__main__":
    main()
