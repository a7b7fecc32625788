"""Writing files and folders in one step."""

import os
import shutil
import sys
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from dataviz.core.errors import DataError
from dataviz.io.files import PathLike


@contextmanager
def atomic(path: PathLike, folder: bool = False) -> Iterator[Path]:
    """Yield a temporary file, or folder, that becomes `path` only if the block succeeds.

    It lies in a hidden folder, beside a lock that ends with the process. That tells what a
    killed write to the same path left behind from what a running one needs.
    """
    target = Path(path).expanduser().resolve()
    prefix = f".dataviz-draft-{zlib.crc32(os.fsencode(target.name)):08x}-"
    staging = target.with_name(prefix + uuid.uuid4().hex)
    draft = staging / f"draft{target.suffix.lower()}"
    try:
        if folder and target.exists() and (target.is_file() or any(target.iterdir())):
            raise DataError(f"{target} exists and is not empty. Name a new folder.")
        for other in target.parent.glob(f"{prefix}*"):
            with suppress(OSError):
                with (other / "lock").open("a") as lock:
                    _lock(lock)
                (other / "lock").unlink()  # which Windows refuses while the file is open
                shutil.rmtree(other)
        (draft if folder else staging).mkdir(parents=True)
        with (staging / "lock").open("w") as lock:
            with suppress(OSError):  # some network file systems have no locks
                _lock(lock)
            yield draft
            if target.is_dir() and folder:
                target.rmdir()
            elif target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise DataError(f"{target} cannot be written: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _lock(file: IO[str]) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
