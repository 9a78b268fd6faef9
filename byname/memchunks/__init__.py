"""The memory: its records, their store, search, the access rule and the two MemChunks."""
