"""The three processes, the messages between them, and the pure decisions that direct them."""
