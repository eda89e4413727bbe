"""The environment that runs tickpipe under shim.c, which says what each setting does."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path


@functools.cache
def _library():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    library = f"{folder}/shim.so"
    source = Path(__file__).with_name("shim.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-O1", source, "-o", library], check=True)
    return library


def environment(**settings):
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    faults = {f"FAULT_{name.upper()}": str(value) for name, value in settings.items()}
    return faults | {"LD_PRELOAD": _library(), "ASAN_OPTIONS": sanitizer}
