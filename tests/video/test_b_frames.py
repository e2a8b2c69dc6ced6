"""H.264 whose SPS does not say that frames are reordered, opened as hastily as a live stream."""

import re

import av
import numpy as np
import pytest

from passerby.config.cameras import Camera
from passerby.video import opening
from passerby.video.recording import Recording
from passerby.video.ring import PacketRing
from tests.video.clips import GOP, moving_square, write

# The end of x264's SPS: the restrictions, of which the last but one is the depth of reordering.
RESTRICTIONS = re.compile(r"1111(0001\d{3})\1(1|01\d|001\d\d){2}10*$")


def undeclare(path):
    with av.open(str(path)) as clip:
        header = clip.streams.video[0].codec_context.extradata
    sps = header[8 : 8 + header[7]]
    bits, count = RESTRICTIONS.subn("01", "".join(f"{byte:08b}" for byte in sps))
    assert count == 1
    silent = int(bits.ljust(8 * len(sps), "0"), 2).to_bytes(len(sps))
    path.write_bytes(path.read_bytes().replace(sps, silent))


@pytest.mark.parametrize("pyramid", ["none", "normal"])
def test_they_are_noticed_kept_from_browsers_and_evenly_timed(tmp_path, monkeypatch, pyramid):
    options = {"bf": "3", "b_strategy": "0", "b-pyramid": pyramid}
    path = write(tmp_path / "a.mkv", moving_square(4 * GOP), options=options)
    undeclare(path)
    thorough = opening._open
    monkeypatch.setattr(opening, "_open", lambda file, _: thorough(file, {"probesize": "32"}))
    ring = PacketRing()
    frames = list(Recording(Camera(source=str(path), detect_fps=10), ring))
    first, *_, last = ring.since(0)[0]
    assert (first.format.playable, last.format.playable) == (True, False)
    assert np.diff([frame.pts_s for frame in frames[-2 * GOP :]]) == pytest.approx(0.1)
