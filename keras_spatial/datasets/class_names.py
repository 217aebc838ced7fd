"""Classes go by name, so that their numbers in a data set and in a model need not agree."""

from collections.abc import Iterable, Sequence

_NEW_HEAD = "For a new head, `train` on the data, or load the model with `labels=data.labels`."


def indices_in(labels: Sequence[str], names: Iterable[str], fix: str = _NEW_HEAD) -> dict[str, int]:
    """Return each name's place in `labels`. Letter case counts only where it tells two apart."""
    exact = {label: index for index, label in enumerate(labels)}
    loose = {label.casefold(): index for label, index in exact.items()}
    found = {name: exact.get(name, loose.get(name.casefold(), -1)) for name in names}
    if unknown := sorted(name for name, index in found.items() if index < 0):
        raise ValueError(
            f"The data has the classes {unknown[:20]}, which are not among {list(labels[:20])}. "
            + fix
        )
    return found
