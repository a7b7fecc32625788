"""Writing files and folders in one step."""

import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dataviz.core.errors import DataError
from dataviz.io.files import PathLike


@contextmanager
def atomic(path: PathLike, folder: bool = False) -> Iterator[Path]:
    """Yield a temporary file, or folder, that becomes `path` only if the block succeeds.

    It lies in a hidden folder, beside a lock that ends with the process. That tells what a
    killed write to the same path left behind from what a running one needs.
    """
    from filelock import FileLock

    target = Path(path).expanduser().resolve()
    prefix = f".dataviz-draft-{zlib.crc32(os.fsencode(target.name)):08x}-"
    staging = target.with_name(prefix + uuid.uuid4().hex)
    draft = staging / f"draft{target.suffix.lower()}"
    lock = FileLock(staging / "lock")
    try:
        if folder and target.exists() and (target.is_file() or any(target.iterdir())):
            raise DataError(f"{target} exists and is not empty. Name a new folder.")
        for other in target.parent.glob(f"{prefix}*"):
            with suppress(OSError):
                FileLock(other / "lock", blocking=False).acquire().lock.release()
                shutil.rmtree(other)
        (draft if folder else staging).mkdir(parents=True)
        with suppress(OSError):  # some network file systems have no locks
            lock.acquire()
        yield draft
        if target.is_dir() and folder:
            target.rmdir()
        elif target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise DataError(f"{target} cannot be written: {error.strerror or error}.") from error
    finally:
        lock.release()
        shutil.rmtree(staging, ignore_errors=True)
