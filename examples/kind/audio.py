from pathlib import Path

from toolkit import hookimpl


@hookimpl
def tk_repository_kinds() -> list[Path]:
    return [Path(__file__).with_name("audio.toml")]
