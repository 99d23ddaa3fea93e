"""How well verdicts in prose are grouped into causes, on a synthetic history of a build farm.

    uv run python -m bench.prose [--seeds 1 2 3 4 5] [--cases 150] [--language both]

Its people read one log in four ways, take detours and sometimes skip the check. Two pairs of causes log the same line.
A model wrote the wordings. Every proposed cause is confirmed unread, as `causes confirm --all` does.
"""

import argparse
import json
import random
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from evolve.verdicts.causes import confirm, vocabulary
from skill_store.cases.model import Case
from skill_store.importers.importing import store_cases
from skill_store.text.times import stamp
from skill_store.workspace import Workspace

START = datetime(2026, 1, 1, tzinfo=UTC)
RUNNERS = ("atlas", "birch", "comet", "delta", "ember")
ROUTINE = ("INFO job accepted", "INFO cache restored", "WARN retrying upload", "WARN image tag is deprecated")
QUESTIONS = ("builds on {} keep failing", "is {} stuck?", "[ALERT] job errors runner={}", "{} 构建一直失败")


@dataclass(frozen=True)
class Fault:
    logged: str
    check: str
    outputs: tuple[str, str]
    """The check's, without the fault and with it."""
    fix: str
    wordings: str


FAULTS = {
    "disk": Fault(
        "ERROR write failed: No space left on device",
        "df -h /work/{}",
        ("Size Used Use%\n90G 41G 46%", "Size Used Use%\n90G 90G 100%"),
        "docker system prune -f --filter label={}",
        "disk full|{} ran out of space, pruned old layers|not inodes, the volume was at 100%|stale images ate the disk"
        "|workspace filled up|磁盘满了，清理镜像|{} 空间不足",
    ),
    "inodes": Fault(
        "ERROR write failed: No space left on device",
        "stat --file-system --format %d /work/{}",
        ("481233", "0"),
        "find /work/{}/tmp -type f -delete",
        "inodes exhausted|disk was fine, out of inodes|millions of temp files on {}|too many small files, swept tmp"
        "|no free inodes|inode 用完了|不是磁盘满，是小文件太多",
    ),
    "token": Fault(
        "ERROR registry refused the pull: 401 Unauthorized",
        "vault token lookup runners/{}",
        ("policies: runner\nrenewable: true", "Error looking up token: permission denied, bad token"),
        "vault token create runners/{}",
        "registry token expired|{} had a dead credential, issued a new one|auth lapsed overnight"
        "|thought it was the network but the token ran out|lease not renewed|令牌过期|凭证失效，已更换",
    ),
    "clock": Fault(
        "ERROR registry refused the pull: 401 Unauthorized",
        "ssh {} timedatectl",
        ("synchronized: yes\nNTP: active", "synchronized: no\nNTP: inactive"),
        "ssh {} systemctl start chronyd",
        "clock drift|not the token: {} clock was 9 min off|chrony had stopped|time skew broke signatures"
        "|NTP down, clock skew|时钟不同步|{} 时间漂移",
    ),
    "dns": Fault(
        "ERROR could not resolve host git.internal",
        "ssh {} dig +short git.internal",
        ("10.0.4.7", ";; connection timed out; no servers could be reached"),
        "ssh {} resolvectl revert eth0",
        "DNS|wrong resolver on {}|name lookups failing, reverted resolv.conf|git was fine, it was DNS"
        "|DHCP pushed a dead nameserver|域名解析失败|DNS 配置错误",
    ),
    "memory": Fault(
        "ERROR compiler terminated by signal KILL",
        "ssh {} dmesg --level err",
        ("", "Out of memory: Killed process cc1plus"),
        "runnerctl set {} --parallel 2",
        "OOM|too many parallel jobs on {}|kernel killed the compiler, out of memory|needs more RAM"
        "|oom killer again, lowered parallelism|内存不足|并发太高导致内存溢出",
    ),
    "lock": Fault(
        "ERROR unable to create index.lock: File exists",
        "ls /work/{}/repo/.git",
        ("HEAD config index objects", "HEAD config index index.lock objects"),
        "rm /work/{}/repo/.git/index.lock",
        "stale git lock|cancelled job left index.lock behind|leftover lockfile on {}, removed it"
        "|checkout wedged by an aborted build|No disk problem. Old lock file|锁文件残留|上次构建中断，没释放锁",
    ),
}
NOTHING = "false alarm|{} looks healthy, flaky alert|no fault found|went away on its own|couldn't repro|误报|未发现异常"


def _log(rng: random.Random, runner: str, at: datetime, causes: list[str]) -> dict[str, Any]:
    lines = [(rng.uniform(0, 30), rng.choice(ROUTINE)) for _ in range(6)]
    lines += [(rng.uniform(0, 5), FAULTS[cause].logged) for cause in causes if cause in FAULTS for _ in range(2)]
    lines += [(rng.uniform(60, 300), rng.choice(list(FAULTS.values())).logged)]
    dated = sorted((stamp(at - timedelta(seconds=int(age * 60))), text) for age, text in lines)
    command = rng.choice(["", "tail -n 20 /var/log/{}.log", "journalctl -u runner@{}", "grep -v INFO /var/log/{}.log"])
    if not command:
        return {"tool": "logs", "args": {"runner": runner}, "output": [{"ts": ts, "msg": text} for ts, text in dated]}
    kept = (" ".join(line) for line in dated if not ("grep" in command and "INFO" in line[1]))
    return {"tool": "shell", "args": {"command": command.format(runner)}, "output": "\n".join(kept)}


def incident(rng: random.Random, number: int, language: str) -> tuple[Case, list[str]]:
    """A case whose verdict is prose, and its true causes."""
    runner, at = rng.choice(RUNNERS), START + timedelta(hours=number)
    causes = ["nothing"] if rng.random() < 0.12 else rng.sample(list(FAULTS), 1 + (rng.random() < 0.07))
    looked = [cause for cause in causes if cause in FAULTS and rng.random() < 0.8]
    looked = rng.sample(list(FAULTS), rng.choice([0, 0, 1, 2])) + looked
    calls = [(FAULTS[each].check, FAULTS[each].outputs[each in causes]) for each in dict.fromkeys(looked)]
    calls += [("runnerctl smoke {}", "passed" if causes == ["nothing"] else "failed")] * (rng.random() < 0.6)
    calls += [(FAULTS[cause].fix, "") for cause in causes if cause in FAULTS and rng.random() < 0.4]
    steps = [{"tool": "shell", "args": {"command": line.format(runner)}, "output": output} for line, output in calls]
    said = []
    for cause in causes:
        wordings = (FAULTS[cause].wordings if cause in FAULTS else NOTHING).split("|")
        said.append(rng.choice([w for w in wordings if language in ("both", "en" if w.isascii() else "zh")]))
    case = {
        "id": f"B-{number}",
        "time": at,
        "question": rng.choice(QUESTIONS).format(runner),
        "runs": [{"steps": [_log(rng, runner, at, causes), *steps]}],
        "expert": rng.choice([" + ", "; also "]).join(said).replace("{}", runner),
    }
    return Case.model_validate(case), causes


def measure(workspace: Workspace, seed: int, cases: int, language: str = "both") -> dict[str, float]:
    """A label is right if its cause is the largest of those that mostly hold the case's true cause."""
    rng = random.Random(seed)
    history = [incident(rng, number, language) for number in range(cases)]
    store_cases(workspace, ((case.id, case) for case, _ in history))
    workspace.store.drain()
    start, causes, seconds = time.monotonic(), vocabulary(workspace), time.monotonic()
    confirm(workspace, {w: each.name for each in causes if not each.in_doubt for w in each.wordings}, "bench")
    truths, members = {case.id: true for case, true in history}, defaultdict[str, Counter[str]](Counter)
    for row in workspace.store.query("SELECT id, cause FROM cases WHERE cause NOT NULL"):
        members[row["cause"]][truths[row["id"]][0]] += 1
    meanings = [own.most_common(1)[0] for own in members.values()]
    labelled, pure = sum(own.total() for own in members.values()), sum(count for _, count in meanings)
    right = sum(dict(sorted(meanings, key=lambda meaning: meaning[1])).values())
    return {
        "causes": len(members),
        "right": right,
        "split off": pure - right,
        "in another cause": labelled - pure,
        "unlabelled": cases - labelled,
        "seconds": round(seconds - start, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument("--cases", type=int, default=150)
    parser.add_argument("--language", choices=["both", "en", "zh"], default="both")
    options = parser.parse_args()
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            result = measure(Workspace(folder, create=True), seed, options.cases, options.language)
            print(seed, json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
