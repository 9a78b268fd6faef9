"""Retrieval: who is speaking, what did they say, and what is relevant?"""
