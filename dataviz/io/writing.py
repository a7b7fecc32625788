"""Writing files and folders in one step."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dataviz.core.errors import DataError
from dataviz.io.files import PathLike


@contextmanager
def atomic(path: PathLike, folder: bool = False) -> Iterator[Path]:
    """Yield a temporary file, or folder, that becomes `path` only if the block succeeds."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix.lower()}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if folder:
            if target.exists() and (target.is_file() or any(target.iterdir())):
                raise DataError(f"{target} exists and is not empty. Name a new folder.")
            draft.mkdir()
        yield draft
        if target.is_dir() and folder:
            target.rmdir()
        elif target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise DataError(f"{target} cannot be written: {error.strerror or error}.") from error
    finally:
        if draft.exists():
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
