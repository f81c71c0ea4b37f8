"""Model files, from a folder or from the Hugging Face Hub."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from axon_nb.errors import ModelError
from axon_nb.records import shorten

_one_at_a_time = threading.Lock()  # concurrent steps share one download and one bar
_allowed = ContextVar("downloads", default=True)

Fetched = dict[str, tuple[str, list[str]]]  # a Hub id -> its revision, and the files that were asked for
fetched: Fetched = {}  # what this process runs on


@contextmanager
def forbidden() -> Iterator[None]:
    """For work that nobody asked for: a model that is not at hand is then a `ModelError`."""
    token = _allowed.set(False)
    try:
        yield
    finally:
        _allowed.reset(token)


def fetch(repo_or_folder: str, files: Sequence[str], *, optional: Sequence[str] = ()) -> Path:
    """The local folder that holds `files`, which may be glob patterns, and any of `optional` that exist.

    Files that are already cached cost no network request and print nothing.
    """
    if is_folder(repo_or_folder):
        folder = Path(repo_or_folder).expanduser().resolve()
        if not folder.is_dir():
            raise ModelError(f"There is no model folder at {folder}.")
    else:
        wanted = [*files, *optional]
        with _one_at_a_time:
            cached = _cached(repo_or_folder, wanted)
            if cached and not _missing(cached, files):
                fetched.setdefault(repo_or_folder, (cached.name, wanted))
                return cached
            if not _allowed.get():
                raise ModelError(f"{repo_or_folder} is not downloaded. `axon-nb prefetch` gets it.")
            folder = _download(repo_or_folder, files, wanted)
            fetched.setdefault(repo_or_folder, (folder.name, wanted))
    if missing := _missing(folder, files):
        raise ModelError(f"The model folder {folder} has no {', '.join(missing)}.")
    return folder


def revision(repo: str, files: list[str]) -> str | None:
    """The one that this process uses or would use, if it has the model. Nothing is downloaded."""
    if repo in fetched:
        return fetched[repo][0]
    folder = _cached(repo, files)
    return folder.name if folder else None


def with_revision(repo: str, folder: Path) -> str:
    """As a reply records it. The client names a download's folder after its commit."""
    return f"{repo}@{folder.name[:7]}"


def is_folder(repo_or_folder: str) -> bool:
    """Whether this names a folder, even a missing one, rather than a repository on the Hub."""
    return repo_or_folder.startswith((".", "~")) or os.path.isabs(repo_or_folder) or os.path.isdir(repo_or_folder)


def _missing(folder: Path, files: Sequence[str]) -> list[str]:
    return [pattern for pattern in files if not any(path.is_file() for path in folder.glob(pattern))]


def _cached(repo: str, patterns: list[str]) -> Path | None:
    from huggingface_hub import snapshot_download

    try:
        # The client finds the folder by its branch, so half a download does not pass.
        return Path(snapshot_download(repo, allow_patterns=patterns, local_files_only=True))
    except (OSError, ValueError):
        return None


def _download(repo: str, files: Sequence[str], patterns: list[str]) -> Path:
    """File by file, because a mirror may serve a model's files and not the tree that `snapshot_download` asks for."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, model_info
    from tqdm import tqdm  # not tqdm.auto, whose widget would leave state in the notebook

    try:
        patience = constants.HF_HUB_DOWNLOAD_TIMEOUT  # the client's own for a file; for a listing it has none
        listed = [file.rfilename for file in model_info(repo, timeout=patience).siblings or ()]
        if absent := [pattern for pattern in files if not any(fnmatch(name, pattern) for name in listed)]:
            raise ModelError(f"{repo} on the Hugging Face Hub has no {', '.join(absent)}.")
        names = [name for name in listed if any(fnmatch(name, pattern) for pattern in patterns)]
        commit = get_hf_file_metadata(hf_hub_url(repo, names[0]), timeout=patience).commit_hash
        plan = [hf_hub_download(repo, name, revision=commit, dry_run=True) for name in names]
        size = sum(file.file_size or 0 for file in plan if file.will_download)
        with tqdm(desc=f"Downloading {repo}", total=size, unit="B", unit_scale=True, file=sys.stderr) as bar:
            # One file after another on this thread, because the client's thread pool would sit out an interrupt.
            for name in names:
                hf_hub_download(repo, name, revision=commit, tqdm_class=_feeder(bar))
        # Only this last call points the branch at the files, which marks them complete.
        return Path(hf_hub_download(repo, names[0]).removesuffix(str(Path(names[0]))))
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(f"Could not download {repo} from the Hugging Face Hub.\n{_explain(error)}") from None


def _feeder(bar: Any) -> Any:
    """A progress class for the Hub's client that draws nothing itself and adds its bytes to `bar`."""
    from tqdm import tqdm

    class Feeder(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, disable=True)
            self.update(kwargs.get("initial", 0))

        def update(self, n: float | None = 1) -> None:
            bar.update(n or 0)

        def update_transfer(self, n: float | None = 1) -> None:
            """Having this method stops the client from opening a second bar for bytes on the wire."""

        def set_transfer_postfix_str(self, postfix: str, refresh: bool = False) -> None:
            pass

    return Feeder


def _explain(error: BaseException) -> str:
    from huggingface_hub import errors

    causes = [error]
    while causes[-1].__cause__:
        causes.append(causes[-1].__cause__)
    for cause in causes:
        if isinstance(cause, errors.HFValidationError):
            return "That is neither a folder nor a Hub id of the form owner/name."
        if isinstance(cause, errors.OfflineModeIsEnabled):
            return "It is not cached, and HF_HUB_OFFLINE is set. Run `axon-nb prefetch` while online."
        if isinstance(cause, errors.GatedRepoError):
            return "The model is gated: accept its terms on huggingface.co and set HF_TOKEN."
        if isinstance(cause, errors.HfHubHTTPError):
            status = cause.response.status_code
            advice = "Check the name; a private model needs HF_TOKEN." if status in (401, 403, 404) else "Try again."
            return f"The Hub answered {status}. {advice}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}: {error.filename}\nHF_HOME chooses where models are kept."
    return (
        f"{type(causes[-1]).__name__}: {shorten(str(causes[-1]), 200)}\n"
        "Check the connection and the free disk space, then try again. Finished files are kept."
    )
