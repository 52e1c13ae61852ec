"""`python -m demo_site [PORT]` serves the shop until Ctrl-C."""

import argparse
import threading
from contextlib import suppress

from demo_site.server import serving

parser = argparse.ArgumentParser(prog="python -m demo_site", description="Serve the demo shop on loopback.")
parser.add_argument("port", nargs="?", type=int, default=8765)
port = parser.parse_args().port
try:
    with serving(port) as address, suppress(KeyboardInterrupt):
        print(f"The demo shop is at {address}/ (Ctrl-C stops it)", flush=True)
        threading.Event().wait()
except (OSError, OverflowError) as error:
    parser.error(f"cannot listen on port {port} ({error}); name another")
