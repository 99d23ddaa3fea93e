"""From a runbook in prose to a skill: its outline, its commands, the phrases that it quotes, and the Story of those."""
