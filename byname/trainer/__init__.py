"""Trains the models that ship with Byname. Nothing else imports torch."""
