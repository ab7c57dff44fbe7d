"""Runs a launch on symbols, solves for witnesses, and replays them on numbers."""
