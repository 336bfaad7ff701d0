spec_version: 1
name: linuxops_env
version: 0.2.0
description: A simulated Debian host in which AI agents learn, and are tested on, operating Linux.
type: space
runtime: fastapi
app: server.app:app
port: 7860
validation:
  reward:
    # The worst step fails (0.1), undoes every goal (1), springs every trap (1.2) and ends the
    # episode with 21 guards broken (4.2).
    range: [-6.5, 1.0]
    # A repair oracle pays 0.01 for each of its steps.
    oracle_tolerance: 0.1
    floor_margin: 0.5
  resources: {cpu: 1, memory_mb: 1024, disk_mb: 512, episode_timeout_s: 600}
  capabilities:
    verifier: {kind: reward_channel}
    task_api: true
  types:
    tags: [sysadmin, linux]
