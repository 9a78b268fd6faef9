"""`byname serve`: HTTP for the page and the handshake, WebRTC for everything after."""
