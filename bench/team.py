"""A synthetic team's history: chat logs with a shell, SQL and a log search, and a sheet of tickets resolved in prose.

    uv run python -m bench.team FOLDER [--seed 1] [--wordings tuning]

It writes chats.jsonl and tickets.xlsx for 90 days at forty tickets a week, and later.jsonl for the 30 days after.
Beside them go the team's runbook.md, and tools.py, which stands in for its cluster.
"""

import argparse
import json
import random
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from openpyxl import Workbook

from bench.team_wordings import EMPTY, FORMS, QUESTIONS, REMEDIES, WORDINGS
from skill_store.importers.messages import read_log
from skill_store.text.times import now, stamp

DAYS, LATER_DAYS, A_WEEK = 90, 30, 40
SERVICES = ("cart", "checkout", "catalog", "ledger", "gateway", "mailer", "pricing", "reviews")
OF_SERVICES = {"oom": 5, "bad_image": 3, "certificate": 3, "pool": 3}
OF_ORDERS = {"declined": 4, "address": 3, "stock": 3, "webhook": 3}
WEIGHTS = OF_SERVICES | OF_ORDERS | {"one_off": 3}
LOGGED = {
    "certificate": "x509: certificate has expired or is not yet valid",
    "pool": "could not acquire connection: pool exhausted after 30000ms",
    "webhook": "carrier webhook timed out",
}
USUAL = ("request served", "cache refreshed", "retrying slow upstream call", "config reloaded", "batch flushed")


@dataclass
class Ticket:
    number: str
    time: datetime
    cause: str
    subject: str
    rng: random.Random
    calls: list[tuple[str, dict[str, Any], Any]] = field(default_factory=list)

    def shell(self, words: str, output: str, *options: str) -> None:
        flags = [self.rng.choice(["-n prod", "-n prod", "-n 'prod'", '-n  "prod"']), *options]
        self.rng.shuffle(flags)
        self.calls.append(("shell", {"command": " ".join([f"kubectl {words}", *flags])}, output))

    def sql(self, table: str, column: str, rows: list[dict[str, Any]]) -> None:
        form = self.rng.choice(
            [
                "SELECT * FROM {} WHERE {} = '{}'",
                "select * from {} where {}='{}';",
                "SELECT *\nFROM {}\nWHERE {} = '{}'",
            ]
        )
        self.calls.append(("sql", {"query": form.format(table, column, self.subject)}, rows))

    def logs(self) -> None:
        rng, end = self.rng, self.time + timedelta(seconds=self.rng.randrange(20, 400))
        start = end - timedelta(minutes=rng.choice([15, 30, 30, 60, 60, 120]))
        rows = [(rng.uniform(0, 7200), "INFO", rng.choice(USUAL)) for _ in range(30)]
        rows += [(rng.uniform(0, 600), "ERROR", LOGGED[self.cause]) for _ in range(3) if self.cause in LOGGED]
        timed = sorted((self.time - timedelta(seconds=int(ago)), level, text) for ago, level, text in rows)
        found = [{"ts": stamp(at), "level": level, "message": text} for at, level, text in timed if start <= at <= end]
        self.calls.append(("search_logs", {"subject": self.subject, "start": stamp(start), "end": stamp(end)}, found))


def _service(ticket: Ticket) -> None:
    rng, cause = ticket.rng, ticket.cause
    pods = {name: f"{name}-{rng.getrandbits(36):09x}-{rng.getrandbits(20):05x}" for name in SERVICES}
    status = {"oom": "CrashLoopBackOff", "bad_image": "ImagePullBackOff"}.get(cause, "Running")
    table = [f"{'NAME':<28}READY   STATUS             RESTARTS   AGE"]
    for name, pod in pods.items():
        ready, shown = ("0/1", status) if name == ticket.subject else ("1/1", "Running")
        restarts = rng.randrange(2, 9) if shown == "CrashLoopBackOff" else rng.choice([0, 0, 0, 1])
        table.append(f"{pod:<28}{ready:<8}{shown:<19}{restarts:<11}{rng.randrange(1, 40)}d")
    ticket.shell("get pods", "\n".join(table))
    if rng.random() < 0.3:
        ticket.shell("get events", "No resources found in prod namespace.", "--sort-by=.lastTimestamp")
    detail = {
        "oom": "Last State: Terminated\n  Reason: OOMKilled\n  Exit Code: 137",
        "bad_image": "State: Waiting\n  Reason: ImagePullBackOff\nEvents:\n  Warning Failed manifest unknown",
    }.get(cause, "State: Running\nEvents:\n  Warning Unhealthy Readiness probe failed")
    if rng.random() < 0.95:
        ticket.shell(f"describe pod {pods[ticket.subject]}", f"Name: {pods[ticket.subject]}\n{detail}")
    if status == "Running" or rng.random() < 0.4:
        ticket.logs()
    if rng.random() < 0.4:
        ticket.shell(f"rollout restart deployment/{ticket.subject}", f"deployment.apps/{ticket.subject} restarted")


def _order(ticket: Ticket) -> None:
    rng, cause = ticket.rng, ticket.cause
    order = {"id": ticket.subject, "status": "pending", "total": rng.randrange(900, 30000)}
    order |= {"address_check": "invalid" if cause == "address" else "ok", "backordered": cause == "stock"}
    ticket.sql("orders", "id", [order])
    if cause not in ("address", "stock") or rng.random() < 0.5:
        ticket.sql("payments", "order_id", [{"state": "declined" if cause == "declined" else "captured", "tries": 1}])
    if cause in ("webhook", "one_off") or rng.random() < 0.3:
        ticket.logs()


def tickets(rng: random.Random, end: datetime, days: int, first: int) -> Iterator[Ticket]:
    times = sorted(end - timedelta(seconds=rng.randrange(days * 86400)) for _ in range(days * A_WEEK // 7))
    for number, time in enumerate(times, first):
        (cause,) = rng.choices(list(WEIGHTS), list(WEIGHTS.values()))
        of_service = cause in OF_SERVICES or (cause == "one_off" and rng.random() < 0.5)
        subject = rng.choice(SERVICES) if of_service else f"ORD-{rng.randrange(100000, 999999)}"
        ticket = Ticket(f"SUP-{number}", time, cause, subject, rng)
        (_service if of_service else _order)(ticket)
        yield ticket


def chats(ticket: Ticket, split: bool) -> Iterator[dict[str, Any]]:
    """As OpenAI chat logs. With `split`, the investigation goes on in a second chat."""
    rng, of_order = ticket.rng, ticket.subject.startswith("ORD")
    turns = [rng.choice(["hi", "Hello!", "你好"])] if rng.random() < 0.5 else []
    if of_order and rng.random() < 0.3:
        turns += [rng.choice(QUESTIONS["vague"]), f"it's {ticket.subject}"]
    else:
        turns.append(rng.choice(QUESTIONS["order" if of_order else "service"]).format(ticket.subject))
    parts = [(turns, ticket.calls[:1]), (["any news on this?"], ticket.calls[1:])] if split else [(turns, ticket.calls)]
    for place, (said, calls) in enumerate(parts):
        tagged = rng.random() < 0.6
        said = said if tagged else [*said[:-1], f"{said[-1]} (ticket {ticket.number})"]
        messages: list[dict[str, Any]] = []
        for text in said:
            messages += [{"role": "user", "content": text}, {"role": "assistant", "content": "Tell me more."}]
        for n, (tool, args, output) in enumerate(calls):
            call = {"id": f"call_{n}", "type": "function", "function": {"name": tool, "arguments": json.dumps(args)}}
            content = output if isinstance(output, str) else json.dumps(output)
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": f"call_{n}", "content": content})
        yield {
            "id": f"conv-{rng.getrandbits(48):012x}",
            "created": int(ticket.time.timestamp()) + 600 * place,
            "metadata": {"ticket": ticket.number} if tagged else {},
            "messages": [*messages, {"role": "assistant", "content": "I have passed my findings to the engineer."}],
        }


def resolution(ticket: Ticket, wordings: str) -> str:
    rng = ticket.rng
    if rng.random() < 0.15:
        return rng.choice(EMPTY[wordings])
    cause = rng.choice(WORDINGS[wordings][ticket.cause])
    language = "en" if cause.isascii() else "zh"
    remedy = rng.choice(REMEDIES[language].get(ticket.cause, REMEDIES[language]["any"]))
    return rng.choice(FORMS[wordings][language]).format(cause=cause, subject=ticket.subject, remedy=remedy)


def copy_runbook_and_tools(folder: Path) -> None:
    for name in ("runbook.md", "tools.py"):
        shutil.copyfile(Path(__file__).with_name(f"team_{name}"), folder / name)


def write(folder: Path, seed: int, wordings: str, end: datetime) -> dict[str, str]:
    """Returns each chat's true cause."""
    rng, book, causes = random.Random(seed), Workbook(), {}
    sheet = book.worksheets[0]
    for row in (["Support tickets, exported"], [], ["Ticket", "Owner", "Closed", "Resolution"]):
        sheet.append(row)
    folder.mkdir(parents=True, exist_ok=True)
    copy_runbook_and_tools(folder)
    with (folder / "chats.jsonl").open("w", encoding="utf-8") as file:
        for ticket in tickets(rng, end, DAYS, 1001):
            for chat in chats(ticket, rng.random() < 0.15) if rng.random() < 0.97 else ():
                print(json.dumps(chat, ensure_ascii=False), file=file)
                causes[chat["id"]] = ticket.cause
            closed = ticket.time + timedelta(hours=rng.uniform(1, 96))
            done = [closed.replace(tzinfo=None, microsecond=0), resolution(ticket, wordings)] if closed < end else []
            sheet.append([ticket.number, rng.choice(["on-call", "support"]), *done])
    book.save(folder / "tickets.xlsx")
    with (folder / "later.jsonl").open("w", encoding="utf-8") as file:
        for ticket in tickets(rng, end + timedelta(days=LATER_DAYS), LATER_DAYS, 5001):
            log = read_log(next(chats(ticket, False)))
            assert log
            expert = {"cause": ticket.cause, "object": ticket.subject}
            print(json.dumps(log.case().data() | {"expert": expert}, ensure_ascii=False), file=file)
    return causes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--wordings", choices=list(WORDINGS), default="tuning")
    options = parser.parse_args()
    write(options.folder, options.seed, options.wordings, now().replace(microsecond=0))


if __name__ == "__main__":
    main()
