"""What was paid for outside any run. It is kept as a document of the run that it concerned."""

from datetime import UTC, datetime
from uuid import uuid4

from sureval_protocols import Spend

from ._database import Store
from ._packing import pack_record, unpack_record


class DatedSpend(Spend):
    created_at: datetime


def save_spend(store: Store, run_id: str, spend: Spend) -> None:
    body = pack_record(DatedSpend(**dict(spend), created_at=datetime.now(UTC)))
    with store.transaction() as db:
        db.execute(
            "INSERT INTO documents (id, kind, run_id, body) VALUES (?, 'spend', ?, ?)",
            (f"spend_{uuid4().hex}", run_id, body),
        )


def list_spends(store: Store) -> list[DatedSpend]:
    rows = store.rows("SELECT body FROM documents WHERE kind = 'spend'")
    return [unpack_record(DatedSpend, body) for (body,) in rows]
