"""Interaction: holds the floor and streams the reply."""
