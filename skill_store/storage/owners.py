"""The owner of every table in the shared SQLite file."""

from skill_store.live.approvals import Approvals
from skill_store.storage.alerts import Alerts
from skill_store.storage.audit import AuditedRuns, AuditLog
from skill_store.storage.counters import Counters
from skill_store.storage.inbox import Inbox
from skill_store.storage.investigations import Investigations
from skill_store.storage.memories import Memories
from skill_store.storage.nights import Nights
from skill_store.storage.shares import Shares
from skill_store.storage.spans import RawSpans
from skill_store.storage.table import Table
from skill_store.storage.tokens import Tokens
from skill_store.storage.trust import FixLedger
from skill_store.storage.wordings import Wordings
from skill_store.workspace import Workspace


def owners(workspace: Workspace) -> list[Table]:
    kinds = Alerts, AuditedRuns, AuditLog, Inbox, Investigations, Memories, Nights, RawSpans, Shares, Tokens, Wordings
    return [
        workspace.catalog,
        Approvals(workspace),
        FixLedger(workspace),
        Counters(workspace),
        *(kind(workspace) for kind in kinds),
    ]
