"""Evaluator versions in the store, and their statuses."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from sureval_protocols import (
    ConfigError,
    EvaluatorStatus,
    EvaluatorVersion,
    RegistryEntry,
    RunStatus,
    StatusChange,
    did_you_mean,
)

from .._store._catalog import list_runs
from .._store._database import Store
from .._store._packing import pack_record, unpack_record
from .._store._runs import load_evidence


def stored_entry(store: Store, version: EvaluatorVersion) -> RegistryEntry | None:
    rows = store.rows("SELECT entry FROM registry WHERE id = ?", (version.id,))
    return unpack_record(RegistryEntry, rows[0][0]) if rows else None


def registry_entry(store: Store, version: EvaluatorVersion) -> RegistryEntry:
    """What the store knows about a version; for one that nobody has measured, its start."""
    if entry := stored_entry(store, version):
        return entry
    # A version from a bundle may claim any status: only this store's labels earn one.
    status = EvaluatorStatus.UNVALIDATED if version.judge else EvaluatorStatus.VALIDATED
    reason = "A judge starts unvalidated." if version.judge else "It asks no model."
    start = StatusChange(
        status=status, changed_by="sureval", changed_at=datetime.now(UTC), reason=reason
    )
    return RegistryEntry(
        evaluator_version_id=version.id,
        criterion=version.criterion,
        status=status,
        history=(start,),
    )


def check_not_retired(store: Store, version: EvaluatorVersion) -> None:
    if registry_entry(store, version).status == EvaluatorStatus.RETIRED:
        raise ConfigError(
            f"{version.criterion!r} ({short_id(version)}) is retired, and that is final. "
            "Change the evaluator to make a new version."
        )


def save_entry(store: Store, version: EvaluatorVersion, entry: RegistryEntry) -> None:
    with store.transaction() as db:
        db.execute(
            "REPLACE INTO registry VALUES (?, ?, ?, ?)",
            (version.id, version.criterion, pack_record(version), pack_record(entry)),
        )


def with_status(
    entry: RegistryEntry, status: EvaluatorStatus, by: str, reason: str | None
) -> RegistryEntry:
    change = StatusChange(status=status, changed_by=by, changed_at=datetime.now(UTC), reason=reason)
    update: dict[str, Any] = {"status": status, "history": (*entry.history, change)}
    return entry.model_copy(update=update)


def _versions(store: Store) -> Iterator[EvaluatorVersion]:
    """Each stored version once, the most recently run first."""
    seen: set[str] = set()
    for run in list_runs(store, unlisted=True):
        # A run that was killed never learnt which files its evaluators read.
        if run.status == RunStatus.RUNNING:
            continue
        if not seen.issuperset(run.evaluator_version_ids):
            for version in load_evidence(store, run.id).setup.evaluators:
                if version.id not in seen:
                    seen.add(version.id)
                    yield version
    for version_id, body in store.rows("SELECT id, version FROM registry"):
        if version_id not in seen:
            yield unpack_record(EvaluatorVersion, body)


def list_evaluators(
    store: Store, criterion: str | None = None
) -> list[tuple[EvaluatorVersion, RegistryEntry]]:
    """Every stored version with its entry: by criterion, and then the most recently run first."""
    versions = sorted(_versions(store), key=lambda version: version.criterion)
    chosen = [version for version in versions if criterion in (None, version.criterion)]
    if criterion is not None and not chosen:
        raise _unknown(criterion, versions)
    return [(version, registry_entry(store, version)) for version in chosen]


def find_evaluator(store: Store, name: str) -> EvaluatorVersion:
    """A version by a unique start of its id, or by its criterion if that has only one."""
    versions = list(_versions(store))
    part = name.strip().lower().removeprefix("sha256:")
    matches = [version for version in versions if version.criterion == name] or [
        version for version in versions if part and version.id.startswith(f"sha256:{part}")
    ]
    if not matches:
        raise _unknown(name, versions)
    if len(matches) > 1:
        listed = "; ".join(
            f"{short_id(v)} ({v.criterion}, {v.model or v.type}, {registry_entry(store, v).status})"
            for v in matches
        )
        raise ConfigError(
            f"{name!r} could be {len(matches)} versions. Name one by its id. "
            f"The most recently run comes first: {listed}."
        )
    return matches[0]


def short_id(version: EvaluatorVersion) -> str:
    return version.id[: len("sha256:") + 12]


def _unknown(name: str, versions: list[EvaluatorVersion]) -> ConfigError:
    hint = did_you_mean(name, {version.criterion for version in versions})
    return ConfigError(
        f"No stored run has an evaluator {name!r}.{hint} See `sureval evaluators list`."
    )
