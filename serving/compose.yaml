# Run one service: docker compose -f serving/compose.yaml up --build cpu
# Each has a profile, since all take the same ports. Naming a service turns its profile on.
# The -xla services are for an export made with --xla.
name: stylecap

x-server: &server
  # TF Serving has no authentication, so only this machine may reach it.
  ports:
    - "127.0.0.1:8500:8500"
    - "127.0.0.1:8501:8501"
  # In place of the image's copy, so that a new version is served without a restart.
  volumes:
    - ../saved_models:/models:ro
  init: true
  restart: unless-stopped

x-cpu: &cpu
  <<: *server
  build:
    context: ..
    dockerfile: serving/Dockerfile

# The tag 2.20.0-gpu is unconfirmed: check that the image has it.
x-gpu: &gpu
  <<: *server
  build:
    context: ..
    dockerfile: serving/Dockerfile
    args:
      TAG: 2.20.0-gpu
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: 1, capabilities: [gpu]}

services:
  cpu:
    <<: *cpu
    profiles: [cpu]
  cpu-xla:
    <<: *cpu
    profiles: [cpu-xla]
    command: ["--xla_cpu_compilation_enabled=true"]
  gpu:
    <<: *gpu
    profiles: [gpu]
  gpu-xla:
    <<: *gpu
    profiles: [gpu-xla]
    command: ["--xla_gpu_compilation_enabled=true"]
