# NOT RUN: no Docker daemon was at hand.
#   docker compose -f deploy/compose.yaml up --detach
#   docker compose -f deploy/compose.yaml logs       # says where the token is

name: passerby

services:
  passerby:
    build: {context: .., dockerfile: deploy/Dockerfile}
    restart: unless-stopped
    init: true
    network_mode: host        # so that WebRTC, and RTSP over UDP, need no forwarded ports
    shm_size: 512mb           # Ray's object store
    stop_grace_period: 30s
    env_file:
      - {path: ~/secrets.env, required: false}
    volumes:
      - ./site:/site          # the page saves zones here, so user 1000 must be able to write it
      - home:/home/passerby

volumes:
  home:
