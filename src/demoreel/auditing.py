"""Audits a store. It joins the audit's own checks to an inverse model's."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from demoreel.dataset.store import Source, as_store
from demoreel.replay.audit.findings import Finding, findings_in
from demoreel.schemas.arguments import Progress
from demoreel.schemas.errors import InputError

if TYPE_CHECKING:
    from demoreel.collect.inverse.watching import Model


def audit(
    store: Source,
    *,
    validation: float | Source | None = None,
    skip: str | Iterable[str] = (),
    model: "Model | None" = None,
    device: str | None = None,
    progress: Progress = iter,
) -> list[Finding]:
    """Look for data that would teach the wrong thing. docs/audit.md lists the kinds.

    Args:
        store: A store, a view of one, or some episodes.
        validation: The share that `store.split` holds out, or the validation episodes themselves.
            By default they are those of `store.split()`.
        skip: Kinds of finding to leave out.
        model: An inverse model, as `label_actions` takes one. It adds the kind "mislabelled", for
            stretches whose recorded actions do not fit their pictures.
        device: Where the model runs. By default a GPU, where there is one.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        for finding in demoreel.audit("data/wood"):
            print(finding.episode_id, finding.start, finding.stop, finding.detail)
    """
    chosen, misfits = as_store(store), None
    if model is not None:
        from demoreel.collect.inverse.misfits import misfit_finder  # It loads PyTorch.

        misfits = misfit_finder(chosen, model, device)
    elif device is not None:
        raise InputError("A device is for a model. Give the model too, or leave the device out.")
    return list(findings_in(chosen, validation, skip, progress, misfits))
