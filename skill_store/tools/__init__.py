"""Calls, the registry of actions, and the guard that every live call passes."""
