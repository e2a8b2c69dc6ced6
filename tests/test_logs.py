import io
import json
import logging

import pytest
import structlog

from passerby import logs

URL = "rtsp://me:hunter2@127.0.0.1:554/hunter2?key=hunter2"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def restore_logging(monkeypatch):
    for variable in (logs.FORMAT_VARIABLE, logs.LEVEL_VARIABLE):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(logging.root, "handlers", [])
    level, settings = logging.root.level, structlog.get_config()
    yield
    logging.root.setLevel(level)
    structlog.configure(**settings)


def test_a_pipe_gets_json_lines_from_libraries_too():
    logs.configure_logs(pipe := io.StringIO())
    structlog.get_logger().info("camera is live", camera="café")
    structlog.get_logger().debug("hidden")
    logging.getLogger("aiohttp").warning("slow by %d s", 3)
    ours, theirs = map(json.loads, pipe.getvalue().splitlines())
    assert (ours["event"], ours["camera"], ours["level"]) == ("camera is live", "café", "info")
    assert (theirs["event"], theirs["logger"]) == ("slow by 3 s", "aiohttp")


def test_a_terminal_gets_words_at_the_level_asked_for(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv(logs.LEVEL_VARIABLE, "debug")
    logs.configure_logs(terminal := Terminal())
    structlog.get_logger().debug("camera is live", camera="door")
    assert terminal.getvalue().split()[-4:] == ["camera", "is", "live", "camera=door"]


@pytest.mark.parametrize("stream", [io.StringIO, Terminal])
def test_no_secret_survives_in_a_message_a_field_or_a_traceback(stream):
    logs.configure_logs(output := stream())
    log, secret = structlog.get_logger(), URL[10:17]
    log.info(f"opening {URL}", password=secret, nested={"sources": [URL]}, error=OSError(URL))
    logging.getLogger("aiohttp").error("GET /?token=%s with Bearer %s", secret, secret)
    logging.getLogger("libav.rtsp").error("path %s not found", secret)
    try:
        raise OSError(f"Invalid data found: '{URL}'")
    except OSError:
        log.exception("failed")
        logging.getLogger("asyncio").exception("failed")
    assert "hunter2" not in output.getvalue()
    assert output.getvalue().count("rtsp://127.0.0.1:554") >= 5
