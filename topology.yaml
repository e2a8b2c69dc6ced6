# The demo: a simulated site of four cameras. Its figures are drawn, so it says nothing about
# accuracy, but it is decoded and analysed like any other. docs/topology.md lists every key.

name: demo                    # tells this site from others on one machine, cluster or broker

cameras:                      # one camera actor and one fusion actor for each
  south:                      # three views of one court: that they overlap is learnt from walkers
    source: sim://court-south # or rtsp://…, http(s)://…, a file, a folder of images, a webcam
    detect_fps: 5             # frames analysed each second
    lines:                    # crossings are counted in each direction
      middle:
        points: [[0.5, 0.3], [0.5, 1]]    # fractions of the picture, from its top left
  east:
    source: sim://court-east  # simulated
  west:
    source: sim://court-west  # simulated
  hall:                       # this one stands apart: people are recognised by their clothes
    source: sim://hall        # simulated
    priority: 2               # twice the others' frame rate, if the detectors cannot keep up
    zones:                    # people are in a zone when their feet are
      desk:
        points: [[0.25, 0.6], [0.55, 0.6], [0.55, 0.9], [0.25, 0.9]]    # its corners
        dwell_s: 8            # report anyone who stays this long

detectors:                    # pools of replicas, shared by all cameras
  builtin:
    model: builtin            # the net that comes with Passerby
    when: always              # sees every frame in which something has changed
    replicas: {min: 1, max: 8}    # grows and shrinks with the load
  verifier:
    model: verifier           # a second opinion, from a net that shares nothing with the first
    when: doubt               # sees only new and uncertain tracks

segmentation:                 # checks each box against where people may be at all
  use: mask                   # mask, map or none
  when: doubt                 # or always

fusion:                       # how the experts' votes become one score
  rule: weighted              # or average, product, minimum, maximum, median
  min_matches: 1              # how many experts must have found a person
  min_score: 0.5              # people with a lower score are not reported

reidentify: true              # follow people across cameras; false keeps nothing of their looks

latency_s: 1.0                # from a frame's arrival to its record

viewer:                       # the live view and the API
  host: 127.0.0.1             # this machine only
  port: 8080                  # `passerby run --port` replaces it

data_dir: data                # events, snapshots and clips; relative to this file
