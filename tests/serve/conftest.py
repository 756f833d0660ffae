import gc
import shutil
import sys

import pytest

from tests.serve.processes import Redis, Server
from tests.serve.service import Service, campaign, write_config


@pytest.fixture
def serve(tmp_path):
    """Starts a worker in this process, for these campaigns or one usual one."""
    services, switch_interval = [], sys.getswitchinterval()

    def start(*campaigns, mode="rehearsal", redis=None, demo=False, **settings):
        config = None if demo else write_config(tmp_path / "serve.toml", *(campaigns or [campaign()]), **settings)
        services.append(Service(tmp_path, config, mode, redis))
        return services[-1]

    yield start
    for service in services:
        service.stop()
    gc.unfreeze()
    sys.setswitchinterval(switch_interval)


@pytest.fixture(params=["sqlite", "redis"])
def serve_on_either(request, start_redis, serve):
    url = start_redis().url if request.param == "redis" else None
    return lambda *campaigns, **settings: serve(*campaigns, redis=url, **settings)


@pytest.fixture
def running():
    processes = []
    yield lambda process: processes.append(process) or process
    for process in processes:
        process.kill()


@pytest.fixture
def start_server(running):
    return lambda *arguments: running(Server(*arguments))


@pytest.fixture
def start_redis(running, tmp_path_factory):
    def start(**options):
        if not shutil.which("redis-server"):
            pytest.skip("redis-server is not installed. Debian's package has that name.")
        return running(Redis(tmp_path_factory.mktemp("redis"), **options)).ready()

    return start
