"""An exception that nobody foresaw, as a failure that can be reported beside other results."""

import traceback
from pathlib import Path

from pgsample.errors import PgsampleError


def as_failure(error: Exception) -> PgsampleError:
    """It has no traceback, which would keep samples in memory, and no text that may hold values."""
    if isinstance(error, PgsampleError):
        return error.with_traceback(None)
    package = Path(__file__).parent
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(package)]
    place = f" in {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
    return PgsampleError(
        f"pgsample failed on it ({type(error).__name__}{place}); please report this, "
        "with the server's version."
    )
