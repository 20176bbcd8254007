"""Small text files that users hand over."""

from pathlib import Path

from pgsample.errors import UsageError


def read_text(path: Path, most_bytes: int) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(most_bytes + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path} ({error.strerror}); check the name.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8.")
    if len(text) > most_bytes:
        raise UsageError(
            f"{path} is over {most_bytes / 1e6:g} MB; check that it is the right file."
        )
    return text
