"""Learning fixes: the write that removes a finding, and the reading that shows it worked."""
