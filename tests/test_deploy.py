from pathlib import Path

from ruamel.yaml import YAML

from passerby.config.loading import load_topology

DEPLOY = Path(__file__).parents[1] / "deploy"
CLUSTER, ACCESS = (YAML(typ="safe").load(DEPLOY / name) for name in ("aws.yaml", "aws-access.yaml"))
NODE_TYPES = CLUSTER["available_node_types"]


def test_every_aws_node_installs_passerby_though_its_own_commands_replace_the_common_ones():
    common = CLUSTER["setup_commands"]
    for node_type in NODE_TYPES.values():
        assert node_type.get("worker_setup_commands", common)[: len(common)] == common


def test_no_aws_node_falls_back_on_rays_own_group_or_role():
    assert all("SecurityGroupIds" in each["node_config"] for each in NODE_TYPES.values())
    profile = ACCESS["Resources"]["HeadProfile"]["Properties"]["InstanceProfileName"]
    assert NODE_TYPES["head"]["node_config"]["IamInstanceProfile"] == {"Name": profile}


def test_the_aws_head_opens_the_sites_ports_and_may_end_the_clusters_nodes():
    head, role = (ACCESS["Resources"][name]["Properties"] for name in ("HeadGroup", "HeadRole"))
    viewer = load_topology(DEPLOY / "site/topology.yaml").viewer
    opened = {(rule["FromPort"], rule["ToPort"]) for rule in head["SecurityGroupIngress"]}
    assert opened == {(22, 22), (viewer.port, viewer.port), viewer.udp_ports}
    ending = role["Policies"][0]["PolicyDocument"]["Statement"][-1]
    assert list(ending["Condition"]["StringEquals"].values()) == [CLUSTER["cluster_name"]]
