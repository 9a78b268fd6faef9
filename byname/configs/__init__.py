"""The typed settings, the TOML profiles that fill them, and each language's words."""
