"""The modules that the fork server imports once, for every actor to share.

Importing one of them must start no thread and open no device, since neither survives a fork. That
rules out ONNX Runtime, which only the few replicas need.
"""

# ruff: noqa: F401

# Ray imports these three as each actor starts.
import argparse

import pydantic.v1
import ray.dag.compiled_dag_node

import actors.site  # It brings every actor's class, which Ray loads to make a handle.
import passerby.pipeline.live
import passerby.pipeline.replay
import passerby.video.live
import passerby.video.recording
