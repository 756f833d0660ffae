"""Reading a TOML file of settings into a typed structure."""

from pathlib import Path
from typing import TypeVar

import msgspec

from bidwright.errors import SettingsError
from bidwright.files.atomic import StrPath

Settings = TypeVar("Settings")


def read_settings(path: StrPath, shape: type[Settings]) -> Settings:
    try:
        return msgspec.toml.decode(Path(path).read_text("utf-8-sig"), type=shape, strict=False)
    except OSError as error:
        raise SettingsError(f"Can't read {path}: {error.strerror}. Check the name and the folder.") from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as that.") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise SettingsError(f"{path}: {error}") from error
