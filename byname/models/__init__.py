"""One thin adapter per model, and the catalogue that fetches them.

Adapters import their engines when they are built, so that a command pays only for what it uses.
"""
