# The security groups and the head's rights for aws.yaml, as a CloudFormation template. Without
# them, Ray opens SSH to everyone, leaves the viewer closed, and gives the head all of EC2 and S3.
#
#   aws cloudformation deploy --template-file deploy/aws-access.yaml --stack-name passerby \
#     --capabilities CAPABILITY_NAMED_IAM \
#     --parameter-overrides Vpc=vpc-… Administrators=192.0.2.1/32 Viewers=192.0.2.0/24
#   aws cloudformation describe-stacks --stack-name passerby --query 'Stacks[0].Outputs'

Parameters:
  Vpc: {Type: "AWS::EC2::VPC::Id"}
  Administrators: {Type: String, Description: The addresses that run `ray up`}
  Viewers: {Type: String, Description: The addresses that may open the page}

Resources:
  NodeGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: Every Passerby node
      VpcId: {Ref: Vpc}

  BetweenNodes:
    Type: AWS::EC2::SecurityGroupIngress
    Properties:
      GroupId: {Ref: NodeGroup}
      SourceSecurityGroupId: {Ref: NodeGroup}
      IpProtocol: "-1"

  HeadGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The Passerby head
      VpcId: {Ref: Vpc}
      SecurityGroupIngress:           # the last two are the viewer's in site/topology.yaml
        - {IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: {Ref: Administrators}}
        - {IpProtocol: tcp, FromPort: 8080, ToPort: 8080, CidrIp: {Ref: Viewers}}
        - {IpProtocol: udp, FromPort: 50000, ToPort: 50031, CidrIp: {Ref: Viewers}}

  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: autoscaler
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - ec2:DescribeImages
                  - ec2:DescribeInstances
                  - ec2:DescribeInstanceTypes
                  - ec2:RunInstances
                Resource: "*"
              - Effect: Allow
                Action: ec2:CreateTags
                Resource: "*"
                Condition: {StringEquals: {"ec2:CreateAction": RunInstances}}
              - Effect: Allow         # only for the `cluster_name` of aws.yaml
                Action: ["ec2:CreateTags", "ec2:TerminateInstances"]
                Resource: "*"
                Condition: {StringEquals: {"ec2:ResourceTag/ray-cluster-name": passerby}}

  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      InstanceProfileName: passerby-head
      Roles: [{Ref: HeadRole}]

Outputs:
  NodeGroup: {Value: {Ref: NodeGroup}}
  HeadGroup: {Value: {Ref: HeadGroup}}
