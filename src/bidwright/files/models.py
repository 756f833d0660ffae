"""Model files: arrays in safetensors, with a JSON description. Opening one runs no code."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from bidwright.errors import ModelError
from bidwright.files.atomic import StrPath, atomic_write

FORMAT_VERSION = 1
METADATA_KEY = "bidwright"

Arrays = dict[str, NDArray[Any]]
"""What a model has learned, by name."""

Description = TypeVar("Description")


class _Version(msgspec.Struct):
    format_version: int


class _Envelope(_Version):
    kind: str
    sha256: str
    description: msgspec.Raw


def write_model(path: StrPath, kind: str, description: object, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Save a model atomically. The same model always gives the same bytes."""
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    encoded = msgspec.json.encode(description)
    envelope = _Envelope(FORMAT_VERSION, kind, _checksum(encoded, contiguous), msgspec.Raw(encoded))
    content = safetensors.numpy.save(contiguous, {METADATA_KEY: msgspec.json.encode(envelope).decode()})
    with atomic_write(path) as scratch:
        scratch.write_bytes(content)


def read_model(path: StrPath, kind: str, shape: type[Description]) -> tuple[Description, Arrays]:
    """A model's description, checked against the type `shape`, and its arrays."""
    if not Path(path).is_file():
        raise ModelError(f"There is no model file at {path}. Check the name, or make one with `bidwright train`.")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata = (file.metadata() or {}).get(METADATA_KEY)
            if metadata is None:
                raise ModelError(f"{path} is not a Bidwright model. Make one with `bidwright train`.")
            if (version := msgspec.json.decode(metadata, type=_Version).format_version) != FORMAT_VERSION:
                raise ModelError(
                    f"{path} has model format {version}, and this Bidwright reads format {FORMAT_VERSION}. "
                    "Upgrade Bidwright."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        envelope = msgspec.json.decode(metadata, type=_Envelope)
        if envelope.sha256 != _checksum(bytes(envelope.description), arrays):
            raise damaged(path, "its checksum doesn't match")
        if envelope.kind != kind:
            raise ModelError(f"{path} holds a {envelope.kind} model, and a {kind} model is needed here.")
        return msgspec.json.decode(envelope.description, type=shape), arrays
    except OSError as error:
        raise ModelError(f"Can't read {path}: {error.strerror or error}.") from error
    except (safetensors.SafetensorError, msgspec.DecodeError, TypeError) as error:
        raise damaged(path, str(error)) from error


def part_of(arrays: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def require(**claims: object) -> None:
    """Check what a model's arrays must be like before compiled code, which checks no index, is given them."""
    for name, holds in claims.items():
        if not np.all(holds):  # type: ignore[call-overload]
            raise ValueError(f"its {name} are not as they should be")


def damaged(path: StrPath, reason: str) -> ModelError:
    return ModelError(f"{path} is damaged or is not a model file ({reason}). Copy it again, or train a new one.")


def _checksum(description: bytes, arrays: Mapping[str, NDArray[Any]]) -> str:
    """safetensors checks a file's layout only, and one flipped bit in a weight would spend real money."""
    digest = hashlib.sha256(description)
    for name, array in sorted(arrays.items()):
        digest.update(msgspec.json.encode((name, array.dtype.str, array.shape)))
        digest.update(array.tobytes())
    return digest.hexdigest()
