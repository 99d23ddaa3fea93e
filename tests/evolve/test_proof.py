"""What must not merge, and what a merged skill must not say."""

from datetime import timedelta

import pytest

from evolve.job import evolve
from skill_store import Skillway
from skill_store.privacy.environment import variables_in
from skill_store.tools.actions import Action, register
from tests.learning import answer, learn, made, outcomes
from tests.support import AS_OF, END, bytes_under, call, hosts, store, store_confirmed


def noise(cause, rng, time):
    host = f"host-{rng.randrange(10**5, 10**6)}"
    output = {"zone": rng.choice("abc"), "load": rng.randrange(100), "busy": rng.random() < 0.5}
    output["mode"] = rng.choice(["eco", "turbo", "degraded"])
    return {"inputs": {"host": host}, "steps": [call("status", output, host=host)]}


@pytest.mark.parametrize("seed", range(8))
def test_noise_merges_nothing_though_one_cause_is_nearly_always_right(workspace, seed):
    causes = ["disk_full"] * 23 + ["overheated"] * 2
    assert learn(workspace, made(noise, causes[seed:] + causes[:seed], 100, first=1000 * seed)).merged == []


def parcel(cause, rng, time, **constant):
    number = f"PX-{rng.randint(1000, 9999)}"
    output = {"customs": "held" if cause == "held_at_customs" else "cleared", "attempts": 3 * (cause == "nobody_home")}
    output |= {"weight": rng.randint(1, 30), "served_at": time.isoformat(), "request_id": f"r{time:%j%H}"}
    return {
        "question": f"Why is parcel {number} late?",
        "steps": [call("track_parcel", output, parcel=number, **constant)],
    }


PARCEL_CAUSES = ["held_at_customs", "nobody_home"]


def three_faults(cause, rng, time):
    host = f"host-{rng.randrange(10**5, 10**6)}"
    error = {"disk_full": "no space left", "bad_cable": "link failed", "overheated": "fan failed"}[cause]
    return {"inputs": {"host": host}, "steps": [call("status", {"error": error, "uptime": time.day}, host=host)]}


@pytest.mark.parametrize(
    ("relabelled", "doubted", "answers"),
    [
        ({3: "bad_cable"}, ["C-3"], True),
        ({3: "bad_cable", 12: "overheated"}, ["C-12", "C-3"], True),
        ({3: "bad_cable", 12: "bad_cable"}, [], False),  # twice the same is no slip
        ({3: "unheard_of"}, [], False),  # nothing shows that it was not that
        ({27: "bad_cable"}, [], False),  # in the window
    ],
)
def test_only_an_old_verdict_that_its_own_case_contradicts_is_doubted(workspace, relabelled, doubted, answers):
    cases = made(three_faults, ["disk_full", "bad_cable", "overheated"], 30)
    for number, cause in relabelled.items():
        assert cases[number]["expert"] == {"cause": "disk_full"}
        cases[number]["expert"] = {"cause": cause}
    (draft,) = learn(workspace, cases).drafts
    assert draft.gate.doubted == doubted
    assert bool(answer(workspace, made(three_faults, ["disk_full"], 1, first=1000)[0]).conclusion) == answers


@pytest.mark.parametrize(("incidents", "merged"), [(2, 0), (30, 1)])
def test_an_incident_that_is_logged_again_with_new_timestamps_counts_once(workspace, incidents, merged):
    seeds = iter(range(30))

    def logged(cause, rng, time):
        rng.seed(next(seeds) % incidents)
        return parcel(cause, rng, time)

    report = learn(workspace, made(logged, PARCEL_CAUSES, 30, days=20))
    assert (report.learning_cases + report.gate_cases, len(report.merged)) == (incidents, merged)


def test_a_constant_secret_is_in_no_skill_and_comes_from_the_environment(cli, workspace, tmp_path, monkeypatch):
    secret, given = "walnut-dev-admin", []
    store_confirmed(workspace, made(lambda *case: parcel(*case, secret=secret), PARCEL_CAUSES, 30))
    assert evolve(workspace, END).merged
    cli("skills", "export", tmp_path / "exported")
    (pseudonym,) = workspace.store.case("C-0").pseudonyms
    (skill,) = workspace.catalog.active()
    assert b"track_parcel" in (exported := bytes_under(tmp_path / "exported"))
    assert secret.encode() not in exported + bytes_under(workspace.home)
    assert pseudonym.encode() not in exported + skill.text.encode()

    def track_parcel(parcel: str, secret: str):
        given.append(secret)
        return {"customs": "held", "attempts": 0, "weight": 3}

    (variable,) = variables_in(skill.story.sample_calls[0].args)
    monkeypatch.setenv(variable, "todays-secret")
    skillway = Skillway(tools=[track_parcel])
    result = skillway.highway("Why is parcel PX-1 late?")
    skillway.close()
    assert (result.conclusion, given) == ({"cause": "held_at_customs"}, ["todays-secret"])


def test_a_draft_that_uses_an_unconfirmed_tool_waits_and_names_the_command_that_lets_it_merge(cli, workspace):
    store(workspace, hosts(40))
    (draft,) = evolve(workspace, END).drafts
    assert draft.result == "waiting"
    _, *command = draft.why.split("`")[1].split()
    assert command[:2] == ["tools", "confirm"]
    cli(*command)
    assert cli("evolve", "--as-of", AS_OF, "--json").json["merged"] == [draft.name]


def test_a_learned_skill_is_withdrawn_once_its_tool_is_confirmed_a_write(workspace):
    store_confirmed(workspace, hosts(40))
    assert evolve(workspace, END).merged
    register(workspace.actions_file, [Action(tool="detail", effect="write")])
    assert evolve(workspace, END + timedelta(hours=1)).checks[0].withdrawn
    assert workspace.catalog.active() == []


def machine(free, fan):
    def incident(cause, rng, time):
        host = f"host-{rng.randrange(10**5, 10**6)}"
        status = call("status", {"fan": fan(cause), "free": free(cause, rng)}, host=host)
        return {"inputs": {"host": host}, "steps": [status]}

    return incident


def with_readings(**readings):
    return made(machine(lambda *_: readings["free"], lambda _: readings["fan"]), ["unknown"], 1, first=999)[0]


def in_mebibytes(cause, rng):
    return f"{rng.randint(20, 150) if cause == 'low_memory' else rng.randint(900, 4000)}Mi"


@pytest.mark.parametrize("other", ["fan_stopped", "overheated"])
def test_a_working_fan_is_no_sign_of_low_memory_nor_are_gibibytes(workspace, other):
    incident = machine(in_mebibytes, lambda cause: "ok" if cause == "low_memory" else "stopped")
    learn(workspace, made(incident, ["low_memory", other]))
    said = [answer(workspace, with_readings(fan="ok", free=free)).conclusion for free in ("90Mi", "3000Mi", "8Gi")]
    assert said == [{"cause": "low_memory"}, None, None]


def test_a_cause_that_no_output_shows_is_not_learned_by_elimination(workspace):
    incident = machine(lambda _, rng: "2000Mi", lambda cause: "stopped" if cause == "fan_stopped" else "ok")
    learn(workspace, made(incident, ["low_memory", "fan_stopped"]))
    assert outcomes(workspace, made(incident, ["low_memory", "fan_stopped"], 2, first=900)) == {
        "agree": 1,
        "declined": 1,
    }


def test_a_number_that_looks_like_a_phone_number_is_still_a_number(workspace):
    def incident(cause, rng, time):
        host = f"host-{rng.randrange(10**5, 10**6)}"
        used = rng.randint(50, 60) if cause == "memory_leak" else rng.randint(2, 9)
        output = {"value": f"{used}000000000", "disk": "failed" if cause == "disk_failed" else "ok"}
        return {"inputs": {"host": host}, "steps": [call("mem", output, host=host)]}

    store_confirmed(workspace, made(incident, ["memory_leak", "disk_failed"]))
    evolve(workspace, END)
    skillway = Skillway(tools={"mem": lambda host: {"value": host, "disk": "ok"}})
    said = [skillway.highway("It is broken", {"host": used}).conclusion for used in ("14000000000", "55000000000")]
    skillway.close()
    assert said == [None, {"cause": "memory_leak"}]


def slow_or_full(cause, rng, time):
    """Only those who suspected an index listed the indexes, and each listing has one."""
    host = f"host-{rng.randrange(10**5, 10**6)}"
    word = "".join(rng.choices("abcdefghijklmnop", k=8))
    event = f"WARN {word}" if cause == "missing_index" else "ERROR no space left on device"
    log = "\n".join(f"{time - timedelta(seconds=n):%FT%TZ} {line}" for n, line in ((9, "INFO served"), (5, event)))
    listing = [call("indexes", "CREATE UNIQUE INDEX main ON orders", host=host)] * (cause == "missing_index")
    return {"inputs": {"host": host}, "steps": [call("log", log, host=host), *listing]}


def test_a_log_level_is_no_sign_and_a_line_that_every_output_has_is_no_check(workspace):
    learn(workspace, made(slow_or_full, ["missing_index", "disk_full"]))
    (skill,) = workspace.catalog.active()
    assert skill.proved_causes == {"disk_full"}


def site_down(cause, rng, time):
    """People name a site or its host. Its probe prints a code, and its log numbers each connection."""
    site = rng.choice(["shop", "wiki", "forum", "careers"])
    serial, event = (rng.randint(1, 9), "refused") if cause == "backend_down" else (rng.randint(20, 90), "denied")
    log = f"{time - timedelta(seconds=9):%FT%TZ} INFO started\n{time:%FT%TZ} ERROR *{serial} upstream {event}"
    smoke = [call("smoke", f"home {code}", site=site) for code in (502 if cause == "backend_down" else 403, 200)]
    steps = [smoke[0], call("log", log, site=site), call("fix", "done", site=site), smoke[1]]
    question = rng.choice([f"{site} is down", f"https://{site}.example.com/ is down"])
    return {"question": question, "steps": steps, "object": site}


def test_a_subject_is_found_in_a_host_of_its_own_domain_and_an_empty_probe_shows_nothing(workspace):
    learn(workspace, made(site_down, ["backend_down", "unreadable_files"]))
    (skill,) = workspace.catalog.active()
    assert "numbers(recent(log" not in skill.text
    assert outcomes(workspace, made(site_down, ["backend_down", "unreadable_files"], 10, first=900)) == {"agree": 10}
    (case,) = made(site_down, ["backend_down"], 1, first=950)
    site = case["expert"]["object"]
    assert answer(workspace, case | {"question": f"Is {site}.example.com. down?"}).conclusion["object"] == site
    assert not answer(workspace, case | {"question": f"{site}.example.com.staging.net is down"}).conclusion
    case["runs"][0]["steps"][0]["output"] = ""
    assert not answer(workspace, case).conclusion


def failed_fetch(cause, rng, time):
    """A few typos get an odd answer, and so share only the broad message with the other typos."""
    host = f"host-{rng.randrange(10**5, 10**6)}"
    whys = {"typo": host if time.day % 9 == 0 else "name is unknown", "dns": "lookup timed out"}
    event = "no space left" if cause == "disk_full" else f"fetch failed, {whys.get(cause, 'token was refused')}"
    return {"inputs": {"host": host}, "steps": [call("events", f"started\n{event}", host=host)]}


def test_a_cause_is_not_told_by_a_broad_sign_less_the_causes_that_history_has(workspace):
    learn(workspace, made(failed_fetch, ["typo", "typo", "dns", *["disk_full"] * 6], 153))
    assert "typo" in workspace.catalog.covered_causes()
    assert outcomes(workspace, made(failed_fetch, ["expired_token"], 4, first=900)) == {"declined": 4}
