"""The doors: the command line, the sandbox and the demo."""
