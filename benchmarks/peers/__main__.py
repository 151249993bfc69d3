"""Install the peers at their pinned versions, in environments under .peers/."""

import subprocess
import venv

from benchmarks.peers import FOLDER, REQUIREMENTS, installed_python

for variable, requirements in REQUIREMENTS.items():
    python = installed_python(variable)
    venv.create(python.parents[1], with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-r", FOLDER / requirements], check=True)
