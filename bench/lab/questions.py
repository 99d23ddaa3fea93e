"""How people report trouble. Held-out cases have wordings that history lacks. All are model-written."""

import random

_HISTORY = (
    "{site} is down",
    "can someone look at {host}? people are complaining",
    "[ALERT] synthetic check failed for {host}",
    "getting errors on the {site} site since a few minutes",
    "{Site} broken for me, anyone else?",
    "customer says https://{host} doesn't work",
    "something's off with {site} after this morning's change",
    "{site} 打不开了，帮忙看一下",
    "support has three tickets about {site} failing",
    "is {host} having problems?",
)
_LATER = (
    "{Site} isn't loading properly, could you check",
    "we have reports of failures on {host}",
    "hey, the {site} pages look dead from here",
    "PROBLEM: {host} is CRITICAL",
    "users can't get anything done on {site} right now",
    "{site} 好像出故障了",
    "why does {site} keep giving me an error page?",
    "marketing says {site} stopped working, no more details",
)


def question(site: str, is_held_out: bool, rng: random.Random) -> str:
    wording = rng.choice(_LATER if is_held_out else _HISTORY)
    return wording.format(site=site, Site=site.capitalize(), host=f"{site}.localhost")
