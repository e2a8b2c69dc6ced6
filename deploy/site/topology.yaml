# The site that the files in deploy/ start. Put your cameras in place of the simulated ones.

name: site

cameras:
  plaza: sim://plaza
  lobby: sim://lobby
  street: sim://street

viewer:
  host: 0.0.0.0               # reachable from the network; add `tls:` unless it is a private one
  udp_ports: [50000, 50031]   # WebRTC, one for each open page
