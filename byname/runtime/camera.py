"""The local camera."""

import asyncio
import time
from functools import partial

import numpy as np

from byname.errors import BynameError
from byname.models.arrays import Image
from byname.processes.messages import Failed
from byname.runtime.device import SOURCE
from byname.runtime.session import Session

SIZE = (640, 480)
FASTEST = 30  # frames a second; a device paces itself, and a file does not


class Camera:
    """Opens at once, so that a missing one is reported before any model loads."""

    def __init__(self, device: str) -> None:
        import cv2

        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        self._capture = cv2.VideoCapture(int(device) if device.isdigit() else device)
        if not self._capture.isOpened():
            raise BynameError(f"Cannot open the camera {device}. The first one is number 0.")
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, SIZE[0])
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, SIZE[1])

    async def run(self, session: Session) -> None:
        """Until it stops. Every frame is read, or the driver would hand over stale ones."""
        while (image := await asyncio.to_thread(self._read)) is not None:
            session.see(SOURCE, partial(np.asarray, image))
        session.post(Failed("The camera has stopped, so only the microphone is left."))

    def _read(self) -> Image | None:
        began = time.monotonic()
        read, image = self._capture.read()
        time.sleep(max(0.9 / FASTEST - (time.monotonic() - began), 0))
        return np.asarray(image, np.uint8) if read else None
