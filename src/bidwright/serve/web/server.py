"""Starting the server's processes."""

import logging
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import closing

import msgspec
import uvicorn

from bidwright.errors import BidwrightError, OutputError, SettingsError
from bidwright.serve.ledger.clerk import open_ledger
from bidwright.serve.web.app import App
from bidwright.serve.worker import Launch, read_setup

TOKEN_VARIABLE, _LAUNCH_VARIABLE = "BIDWRIGHT_TOKEN", "BIDWRIGHT_LAUNCH"
KEEP_ALIVE = 120  # seconds. Exchanges keep their connections open.


def run_server(launch: Launch, host: str, port: int, say: Callable[[str], None]) -> None:
    """Serve until stopped. `launch` has no token yet."""
    given = os.environ.get(TOKEN_VARIABLE, "").strip()
    launch = msgspec.structs.replace(launch, token=given or secrets.token_urlsafe(24))
    # Mistakes show here once, not in each worker.
    setup = read_setup(launch, {})
    with closing(launch.open_store()) as store:
        open_ledger(store, setup.config.currency)
    try:
        (launch.folder / "logs").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"Can't write logs in {launch.folder}: {error.strerror}. Check --state.") from error
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            port = probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise SettingsError(f"Can't listen on {host}, port {port}: {error}. Give another --host or --port.") from error
    if not given:
        say(f"Token: {launch.token}   (made for this run; set {TOKEN_VARIABLE} to choose one)")
    say(f"Starting on http://{f'[{host}]' if ':' in host else host}:{port}, with logs in {launch.folder / 'logs'}")
    # Uvicorn stops all workers if one can't start, and then returns as after a signal. So that one leaves a note.
    note = launch.folder / f"failure-{secrets.token_hex(4)}"
    launch = msgspec.structs.replace(launch, failure_note=str(note) if launch.workers > 1 else None)
    os.environ[_LAUNCH_VARIABLE] = msgspec.json.encode(launch).decode()
    uvicorn.run(
        f"{__name__}:create_app",
        factory=True,
        host=host,
        port=port,
        workers=launch.workers,
        lifespan="on",
        ws="none",
        log_level="warning",
        access_log=False,  # it would hold addresses and secrets
        server_header=False,
        date_header=False,
        proxy_headers=False,
        timeout_keep_alive=KEEP_ALIVE,
        timeout_graceful_shutdown=5,
        timeout_worker_healthcheck=10,  # a worker that dies while it is asked holds up the parent for so long
    )
    if note.exists():
        note.unlink()
        raise BidwrightError("The server stopped, since a worker could not start. The lines above say why.")


def create_app() -> App:
    (handler := logging.StreamHandler()).setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.getLogger("bidwright").addHandler(handler)
    logging.getLogger("bidwright").setLevel(logging.INFO)
    return App(msgspec.json.decode(os.environ[_LAUNCH_VARIABLE], type=Launch))
