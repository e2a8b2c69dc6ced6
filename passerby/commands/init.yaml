# yaml-language-server: $schema=topology.schema.json
#
# A Passerby site. Only `cameras` is required: to use another key, remove the # before it.
#   passerby check topology.yaml    tries each camera and model
#   passerby run topology.yaml      runs the site, and applies each change as you save it

cameras:
  plaza: {source: "sim://plaza"}  # simulated, so that this file runs as it is
#  door:
#    source: rtsp://192.0.2.10:554/main  # or a file, a folder of images, http(s):// or webcam://0
#    detect_source: rtsp://192.0.2.10:554/sub  # a smaller stream to analyse, which saves CPU
#    username: viewer
#    password: ${DOOR_PASSWORD}  # from the environment
#    min_score: 0.6  # for this camera only
#    zones:  # points are fractions of the picture; the page can draw them for you
#      porch: {points: [[0.1, 0.5], [0.6, 0.5], [0.6, 1], [0.1, 1]], dwell_s: 30}
#    lines:
#      gate: {points: [[0.5, 0], [0.5, 1]]}
#  yard: {source: clips/yard.mp4, loop: true}  # paths are relative to this file

#camera_defaults:  # for every camera that does not say otherwise
#  detect_fps: 5
#  transport: tcp  # or udp

#detectors:  # `passerby models` lists the models
#  builtin: {model: builtin, replicas: {min: 1, max: 8}}
#  verifier: {model: verifier, when: doubt}  # judges only new and uncertain tracks

#segmentation: {use: mask, when: doubt} # mask, map or none

#fusion: {rule: weighted, min_score: 0.5}

#latency_s: 1.0  # from a frame's arrival to its record

#viewer: {host: 127.0.0.1, port: 8080}  # 0.0.0.0 opens the page to your network

#notify:
#  - webhook: http://127.0.0.1:9000/hook
#  - mqtt: mqtt://127.0.0.1:1883

#data_dir: data  # events, snapshots and clips; by default, in your user's data folder
#retention: {days: 30, max_gb: 10}
