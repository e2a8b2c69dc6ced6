# A cluster on AWS. NOT RUN on AWS itself.
# It needs boto3 and AWS credentials, and a route from the VPC to the cameras, such as a VPN.
# Deploy aws-access.yaml first. Fill in its two groups, the region and the two images, and then, in
# the project's folder:
#
#   RAY_AUTH_MODE=token ray up deploy/aws.yaml
#
# docs/deployment.md has the rest.

cluster_name: passerby
max_workers: 16
idle_timeout_minutes: 5

provider:
  type: aws
  region: eu-west-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

setup_commands:
  - &install >-
    cloud-init status --wait; sudo apt-get update -q && sudo apt-get install -qy python3-venv
    && (test -d ~/venv || python3 -m venv ~/venv)
    && ~/venv/bin/pip install --quiet ~/passerby
    && (grep -qs venv/bin ~/.bashrc || echo 'export PATH=~/venv/bin:$PATH RAY_AUTH_MODE=token' >> ~/.bashrc)

head_node_type: head

available_node_types:
  head:                               # the hub, the supervisor and the event store
    resources: {CPU: 0, TPU: 0}
    node_config:
      InstanceType: m7i.large
      ImageId: ami-UBUNTU-24-04       # the same Python must be in both images
      SecurityGroupIds: [&nodes sg-NODE-GROUP, sg-HEAD-GROUP]
      IamInstanceProfile: {Name: passerby-head}
      BlockDeviceMappings:            # the events are here, so it outlives the instance
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, Encrypted: true, DeleteOnTermination: false}

  cameras:                            # a fixed number, since cameras ask Ray for no cores
    min_workers: 2
    max_workers: 2
    resources: {}
    node_config:
      InstanceType: m7i.xlarge
      ImageId: ami-UBUNTU-24-04
      SecurityGroupIds: [*nodes]

  cpu:                                # added when a replica finds no free core
    min_workers: 0
    max_workers: 10
    resources: {}
    labels: {passerby-role: replicas}
    node_config:
      InstanceType: c7i.xlarge
      ImageId: ami-UBUNTU-24-04
      SecurityGroupIds: [*nodes]

  gpu:                                # added for pools with `provider: cuda` or `tensorrt`
    min_workers: 0
    max_workers: 4
    resources: {}
    labels: {passerby-role: replicas}
    node_config:
      InstanceType: g6.xlarge
      ImageId: ami-UBUNTU-24-04-NVIDIA    # with the NVIDIA driver, CUDA and cuDNN; TensorRT if a pool names it
      SecurityGroupIds: [*nodes]
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 120}
    worker_setup_commands:            # these replace `setup_commands`
      - *install
      - ~/venv/bin/pip uninstall --quiet --yes onnxruntime onnxruntime-gpu
      - ~/venv/bin/pip install --quiet onnxruntime-gpu

file_mounts:
  ~/passerby: .
  ~/site: deploy/site

rsync_exclude: [".git", ".venv", "__pycache__", ".*_cache", "data"]

head_setup_commands:
  - ~/venv/bin/pip install --quiet boto3

worker_setup_commands: []

head_start_ray_commands:
  - passerby stop 2> /dev/null; ray stop
  - passerby node --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
  - set -a; test ! -f ~/secrets.env || . ~/secrets.env; passerby run ~/site/topology.yaml --address auto --detach

worker_start_ray_commands:
  - ray stop
  - passerby node --address=$RAY_HEAD_IP:6379
