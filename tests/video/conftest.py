import pytest

from passerby.config.cameras import Camera
from passerby.video.live import LiveCamera
from tests.video.servers import wait_for


class WatchedCamera(LiveCamera):
    """Keeps every frame that it is waited on for."""

    def __init__(self, camera, **keys):
        super().__init__(camera, **keys)
        self.frames = []

    def until(self, condition):
        def met():
            self.frames += self.take()
            return condition()

        try:
            wait_for(met)
        except AssertionError:
            pytest.fail(f"waited in vain, with {len(self.frames)} frames and {self.health}")

    def until_state(self, state):
        self.until(lambda: self.health.state == state)

    def until_frames(self, more):
        count = len(self.frames) + more
        self.until(lambda: len(self.frames) >= count)


@pytest.fixture
def watch():
    """Starts a camera. Unless told otherwise it sheds nothing, however loaded the machine is."""
    cameras = []

    def start(source, backlog_s=60, **keys):
        cameras.append(WatchedCamera(Camera(source=str(source), **keys), backlog_s=backlog_s))
        cameras[-1].start()
        return cameras[-1]

    yield start
    for camera in cameras:
        camera.close()
