"""The media session: clock, audio, recording and replay, transports, server and page."""
