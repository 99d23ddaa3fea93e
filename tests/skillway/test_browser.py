"""The site, in a real Chromium."""

import os
import re
import shutil
import time
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from agent.agent import Agent
from evolve.job import evolve
from skill_store import Skillway
from skill_store.tools.actions import Action, register
from skillway.sandbox.history import question
from skillway.sandbox.tools import READS
from tests.billing import billing_history
from tests.support import END, call, calls, concludes, configure, host_case, hosts, steps_in, store, store_confirmed

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
expect.set_options(timeout=30_000)  # as long as a click waits: a busy machine is not a failure


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        assert not os.environ.get("CI")
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def browse(browser, site):
    """Opens a page with cookies of its own. The first starts the site."""
    served, pages, trouble = cache(site), [], []

    def open_page():
        client, page = served(), browser.new_page()
        pages.append(page)
        page.on("request", lambda request: request.url.startswith(client.base) or trouble.append(request.url))
        page.on("pageerror", trouble.append)
        page.goto(client.address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []


def test_a_reviewer_approves_a_draft_and_a_second_gets_a_conflict(workspace, browse):
    store(workspace, billing_history())
    tools = {step["tool"] for step in billing_history(1)[0]["runs"][0]["steps"]}
    register(workspace.actions_file, [Action(tool=tool, effect="read") for tool in sorted(tools)])
    evolve(configure(workspace, gate={"hold_merges": True}), END)
    first, second = browse(), browse()
    assert "token" not in first.url
    for page in (first, second):
        page.get_by_role("link", name="1 draft").click()
        page.get_by_role("link", name="Review").click()
    expect(first.locator(".node.conclusion")).to_have_count(5)
    expect(first.locator(".source del").first).to_be_visible()
    expect(first.locator(".variable", has_text="$order_id")).to_be_visible()
    first.get_by_text("Change in behaviour").click()
    expect(first.get_by_role("cell", name="handed over").first).to_be_visible()
    first.get_by_role("button", name="Approve").click()
    expect(first.locator("h1")).to_contain_text("active")
    second.get_by_label("Reason").fill("I doubt it")
    second.get_by_role("button", name="Reject").click()
    expect(second.get_by_label("Reason")).to_have_value("I doubt it")
    expect(second.locator("h1")).to_have_text("Someone else got there first")
    first.get_by_role("button", name="Pin").click()
    first.get_by_label("Reason").fill("Not yet")
    first.once("dialog", lambda warning: warning.accept())
    first.get_by_role("button", name="Roll back, and switch off").click()
    expect(first.locator("h1")).to_contain_text("rolled back")
    first.get_by_role("button", name="Restore this version").dblclick()
    expect(first.locator("h1")).to_contain_text("active")
    assert [(each["actor"], each["action"]) for each in workspace.catalog.history()[1:]] == [
        ("tester", name) for name in ("approved", "pinned", "rolled back", "restored")
    ]


def test_cases_are_labelled_by_keyboard_and_their_text_stays_text(workspace, browse):
    hostile = '<img src=x onerror="document.title=1"><script>document.title=1</script> 支付失败'
    run = {"steps": [call("look", hostile)], "conclusion": {"cause": "a_guess"}}
    store(
        workspace, [{"id": f"a/b?{n}", "time": f"2026-02-0{n}", "question": hostile, "runs": [run]} for n in (1, 2, 3)]
    )
    page = browse()
    page.get_by_role("link", name="Cases", exact=True).click()
    page.wait_for_load_state()

    def press(key, lands_on):
        page.keyboard.press(key)
        expect(page.locator("h1")).to_have_text(lands_on)
        page.wait_for_load_state()

    press("n", "Case a/b?3")
    expect(page.locator(".question")).to_have_text(hostile)
    expect(page.locator("main img, main script")).to_have_count(0)
    press("c", "Case a/b?2")
    page.keyboard.press("w")
    page.keyboard.type("card_expired")
    page.keyboard.press("Tab")
    page.keyboard.type("card/7")
    press("Enter", "Case a/b?1")
    assert [workspace.store.case(f"a/b?{n}").truth for n in (3, 2)] == [
        {"cause": "a_guess"},
        {"cause": "card_expired", "object": "card/7"},
    ]
    page.get_by_role("link", name="Cases", exact=True).click()
    page.get_by_label("Search").fill("CARD_exp")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("td a")).to_have_text(["a/b?2"])


def test_a_paused_call_is_approved_from_the_inbox(shop, server, browse):
    server.script = lambda prompt: (
        concludes("stuck_feed", [done[0]])
        if (done := [s["step"] for s in steps_in(prompt) if "output" in s])
        else calls("reset_feed", user_id="u-10000")
    )
    for skill in shop.catalog.running():  # so that the question goes straight to ATV
        shop.catalog.disable(skill.name, True, "tester", "")
    with Agent(configure(shop, model=server.model)) as agent:
        paused = agent.ask("Reset this feed")
    page = browse()
    page.get_by_role("link", name="Inbox").click()
    expect(page.locator("#approvals")).to_contain_text('reset_feed(user_id="u-10000")')
    page.get_by_role("button", name="Approve").click(timeout=90_000)
    expect(page.locator("main")).to_contain_text('"reset": true')
    assert [step.tool for step in shop.store.case(paused.case).calls()] == ["reset_feed"]


def test_an_incomplete_replay_blocks_its_skill_until_a_person_closes_the_investigation(shop, browse):
    skillway = Skillway(tools=READS)
    intact, damaged = (skillway.highway(question(number)) for number in (192, 193))
    shop.store.drain()
    with shop.store.open() as db:
        db.execute("DELETE FROM store.steps WHERE case_id = ? AND n = 1", [damaged.case])
    page = browse()
    page.get_by_role("link", name="Cases", exact=True).click()
    page.get_by_role("link", name=intact.case).click()
    expect(page.locator("pre mark", has_text="TIDE")).to_be_visible()
    page.go_back()
    page.get_by_role("link", name=damaged.case).click()
    expect(page.locator(".notice.bad")).to_contain_text("incomplete: step 2 is missing")
    assert skillway.highway(question(192)).path == "handover"
    page.get_by_role("link", name="diagnose-screenshot").click()
    expect(page.locator("h1")).to_contain_text("blocked")
    page.get_by_role("link", name="Inbox").click()
    page.get_by_label("What you found").fill("A bad restore")
    page.get_by_role("button", name="Close").click()
    expect(page.locator("#investigations")).to_contain_text("None is open")
    assert skillway.highway(question(192)).path == "highway"


def test_a_reviewer_renames_and_confirms_causes(workspace, browse):
    said = {"a": "OOM again", "b": "<b>cert</b> expired", "c": "内存溢出"}
    store(workspace, [{"id": name, "question": "down", "expert": text} for name, text in said.items()])
    page = browse()
    page.get_by_role("link", name="Causes").click()
    for name in ("oom", "内存溢出"):
        page.locator(f"input[name=cause][value={name}]").fill("out_of_memory")
        page.keyboard.press("Enter")
        expect(page.locator(f"input[name=cause][value={name}]")).to_have_count(0)
        expect(page.get_by_text("That moved 1 case.")).to_be_visible()
    expect(page.get_by_text("2 cases")).to_be_visible()
    truths = [workspace.store.case(name).truth for name in said]
    assert truths == [{"cause": "out_of_memory"}, None, {"cause": "out_of_memory"}]


def test_the_overview_does_not_reload_over_a_link_that_is_being_followed(shop, browse):
    with shop.store.lock():  # the figures wait for it, and so does the list of cases
        page = browse()
        expect(page.get_by_text("Working out the figures")).to_be_visible()
        page.get_by_role("link", name="Cases", exact=True).click(no_wait_after=True)
        time.sleep(1)  # past the moment of the reload
    expect(page.locator("h1")).to_have_text("Cases")


def test_the_overview_reloads_until_its_figures_are_there(shop, browse):
    with shop.store.lock():
        page = browse()
        expect(page.get_by_text("Working out the figures")).to_be_visible()
    expect(page.get_by_text("Highway's share").first).to_be_visible()


def test_a_reviewer_on_a_phone_finds_the_wrong_branch_stops_it_and_merges_a_more_careful_one(workspace, browse):
    store_confirmed(workspace, hosts(24))
    evolve(workspace, END)
    store(workspace, [host_case(99, "hot", "fan_stopped", days_ago=9)])
    page = browse()
    page.set_viewport_size({"width": 360, "height": 700})

    def fits():
        page.wait_for_load_state()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url

    for name in ("Cases", "H-99", "Causes", "Inbox", "Audit", "Overview", "Skills", "diagnose-host", "overheated"):
        page.get_by_role("link", name=name, exact=True).first.click()
        fits()
    first = page.locator(".item").first
    for text in ("disagree", "H-99", "fan_stopped", '"hot"', '"full"'):
        expect(first).to_contain_text(text)
    page.get_by_label("Reason").fill("It may be the fan")
    page.get_by_role("button", name="Stop this branch").click()
    expect(page.locator(".conclusion.silent")).to_contain_text("tester stopped this branch: It may be the fan")

    page.get_by_role("link", name="Edit", exact=True).click()
    fits()
    careful = page.get_by_label("Story").input_value().replace('== "hot"', '== "hot" && detail.host != "host-1099"')
    page.get_by_label("Story").fill(careful.replace("&& detail", "&& detial"))
    page.get_by_role("button", name="Gate this Story").click()
    expect(page.locator(".notice.bad")).to_contain_text("detial")
    page.get_by_label("Story").fill(page.get_by_label("Story").input_value().replace("detial", "detail"))
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#rules .item")).to_have_text(re.compile("changed overheated.*host-1099", re.DOTALL))
    expect(page.get_by_role("cell", name="overheated · host-1009")).to_be_visible()
    fits()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("h1")).to_contain_text("active")
    expect(page.locator(".conclusion.silent")).to_have_count(0)
