"""The files that go into the memory and come out of it. `docs/formats.md` describes them."""
