"""llama.cpp's server inside this process, on a Unix socket that only we can use."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from byname.errors import BynameError
from byname.models.completions import TIMEOUT, Completions

BATCH = 16  # tokens; a prefill can be cancelled only between batches
ALL_LAYERS = 999


def finds_gpu() -> bool:
    try:
        import xllamacpp
    except ImportError:
        return False
    gpu = xllamacpp.ggml_backend_dev_type.GGML_BACKEND_DEVICE_TYPE_GPU
    return any(device["type"] == gpu for device in xllamacpp.get_device_info())


@contextmanager
def embedded(
    path: Path, *, context: int, slots: int, threads: int, gpu: bool
) -> Iterator[Completions]:
    import httpx2
    from openai import AsyncOpenAI

    try:
        import xllamacpp
    except ImportError as error:
        hint = "On Debian or Ubuntu, run `apt install libgomp1`."
        raise BynameError(f"llama.cpp does not load ({error}). {hint}") from error

    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise BynameError(f"Bad setting models.dialog: {path} is not a GGUF file.")

    with tempfile.TemporaryDirectory(prefix="byname-") as folder:
        socket, key = f"{folder}/llama.sock", secrets.token_urlsafe()
        params = xllamacpp.CommonParams()
        params.model.path = str(path)
        params.hostnames, params.api_keys = [socket], [key]  # or it would open a TCP port to all
        params.n_parallel, params.n_ctx = slots, slots * context
        params.n_batch = params.n_ubatch = BATCH
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
        params.n_gpu_layers = ALL_LAYERS if gpu else 0
        params.cache_ram_mib = 0
        params.cache_idle_slots = params.fit_params = params.ui = params.endpoint_slots = False
        params.offline = True
        params.verbosity = 0
        server = xllamacpp.Server(params)
        limits = httpx2.Limits(max_keepalive_connections=0)
        transport = httpx2.AsyncHTTPTransport(uds=socket, limits=limits)
        client = AsyncOpenAI(
            base_url="http://localhost/v1",
            api_key=key,
            timeout=TIMEOUT,
            max_retries=0,
            http_client=httpx2.AsyncClient(transport=transport),
        )
        try:
            yield Completions(client, path.stem, where="The dialog model", slots=slots)
        finally:
            del server  # its destructor is the only way to stop it
