import subprocess
import sys


def test_every_public_name_loads_without_ray():
    script = (
        "import passerby, sys\n"
        "assert all(getattr(passerby, name) for name in passerby.__all__)\n"
        "assert 'ray' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_help_imports_nothing_heavy():
    script = "import cli, sys; assert not {'numpy', 'pydantic', 'ray'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
