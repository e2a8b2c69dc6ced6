import resource
from types import SimpleNamespace

from passerby.commands.node import node


def test_ray_is_started_with_more_than_the_usual_open_files():
    before, seen = resource.getrlimit(resource.RLIMIT_NOFILE), []

    def start_node(options, spare_home):
        seen.append(resource.getrlimit(resource.RLIMIT_NOFILE)[0])

    resource.setrlimit(resource.RLIMIT_NOFILE, (1000, before[1]))
    try:
        node(SimpleNamespace(start_node=start_node), ["--head"])
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
    assert seen[0] > 1000
