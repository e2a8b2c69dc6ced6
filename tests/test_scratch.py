import subprocess
import sys
from pathlib import Path

from passerby.scratch import scratch_folder

HOLD = """
import time
from passerby.scratch import scratch_folder
with scratch_folder() as folder:
    print(folder, flush=True)
    time.sleep(100)
"""


def test_the_folder_of_a_killed_command_is_removed_by_the_next_and_a_running_ones_is_not():
    with subprocess.Popen([sys.executable, "-c", HOLD], stdout=subprocess.PIPE, text=True) as other:
        theirs = Path(other.stdout.readline().strip())
        with scratch_folder() as own:
            is_kept = theirs.is_dir()
        other.kill()
    with scratch_folder():
        assert (is_kept, theirs.exists(), own.exists()) == (True, False, False)
