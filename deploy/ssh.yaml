# A cluster of machines that you reach by SSH. Each needs Python 3.11 with venv, and rsync.
# Fill in the addresses and the login, and then, in the project's folder:
#
#   RAY_AUTH_MODE=token ray up deploy/ssh.yaml
#
# docs/deployment.md has the rest.

cluster_name: passerby

provider:
  type: local
  head_ip: 192.0.2.1
  worker_ips: [192.0.2.2, 192.0.2.3]

auth:
  ssh_user: passerby
  ssh_private_key: ~/.ssh/passerby    # Ray copies it to the head, so make one for this cluster

file_mounts:
  ~/passerby: .
  ~/site: deploy/site

rsync_exclude: [".git", ".venv", "__pycache__", ".*_cache", "data"]

setup_commands:
  - test -d ~/venv || python3 -m venv ~/venv
  - ~/venv/bin/pip install --quiet ~/passerby
  - grep -qs venv/bin ~/.bashrc || echo 'export PATH=~/venv/bin:$PATH RAY_AUTH_MODE=token' >> ~/.bashrc

head_start_ray_commands:
  - passerby stop 2> /dev/null; ray stop
  # With no CPU to offer, the head keeps its own for the hub. Remove that to run cameras here too.
  - passerby node --head --port=6379 --num-cpus=0 --autoscaling-config=~/ray_bootstrap_config.yaml
  # ~/secrets.env is yours to make, on the head only: DOOR_PASSWORD=…, PASSERBY_TOKEN=…
  - set -a; test ! -f ~/secrets.env || . ~/secrets.env; passerby run ~/site/topology.yaml --address auto --detach

worker_start_ray_commands:
  - ray stop
  # The label lets a camera say `node: HOSTNAME`. With --block, all of Ray ends once the head is gone.
  - nohup setsid -f passerby node --block --address=$RAY_HEAD_IP:6379 --labels=passerby=$(hostname -s) > ~/node.log 2>&1
