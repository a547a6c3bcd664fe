# The factory's stack on one machine. docs/deploying.md says how to make the .env file that it needs.
name: layerguard

x-layerguard: &layerguard
  image: layerguard:0.1.0
  # Only `coordinator` builds it, and no registry has it.
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # Longer than the 20 s that a process gets to drain.
  stop_grace_period: 30s
  networks: [service]

x-client: &client
  LAYERGUARD_SERVER: http://coordinator:7420
  LAYERGUARD_ALLOW_PLAINTEXT: "true"

x-worker: &worker
  <<: *layerguard
  entrypoint:
    - sh
    - -c
    - LAYERGUARD_TOKEN=$$(cat /var/lib/layerguard/worker-token) exec layerguard "$$@"
    - layerguard
  environment: *client
  # /tmp is a volume because a tmpfs would hold whole uploads in memory and forbid loading ONNX Runtime.
  volumes: ["worker-token:/var/lib/layerguard:ro", /tmp]
  depends_on:
    worker-token: { condition: service_completed_successfully }

services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: layerguard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in infra/.env}
    healthcheck:
      # Over TCP, because the server that sets up a new database answers only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=layerguard]
      interval: 2s
      retries: 30
    volumes: ["ledger:/var/lib/postgresql/data"]
    networks: [storage]
    restart: unless-stopped

  minio:
    image: ${MINIO_IMAGE:-quay.io/minio/minio:RELEASE.2025-09-07T16-13-09Z}
    # A folder at the top of the drive is a bucket.
    entrypoint: [sh, -c, mkdir -p /data/layerguard && exec minio server /data]
    environment:
      MINIO_ROOT_USER: layerguard
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?set it in infra/.env}
      MINIO_BROWSER: "off"
      MINIO_CALLHOME_ENABLE: "off"
      MINIO_UPDATE: "off"
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 2s
      retries: 30
    volumes: ["store:/data"]
    networks: [storage]
    restart: unless-stopped

  coordinator:
    <<: *layerguard
    build: { context: .., dockerfile: infra/Dockerfile, target: cpu }
    command: [serve, --no-worker, --config, /etc/layerguard/coordinator.toml]
    environment:
      LAYERGUARD_TOKEN: ${LAYERGUARD_TOKEN:?set it in infra/.env}
      LAYERGUARD_DATABASE_URL: postgres://layerguard:${POSTGRES_PASSWORD}@postgres/layerguard
      AWS_ACCESS_KEY_ID: layerguard
      AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD}
    # The print hosts' keys, which coordinator.toml names.
    env_file: [{ path: printers.env, required: false }]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7421/readyz"]
      interval: 2s
      retries: 30
    volumes: ["./coordinator.toml:/etc/layerguard/coordinator.toml:ro", /tmp]
    # 7420 is the console, the gateway and gRPC. 7421 is metrics.
    ports: ["127.0.0.1:7420:7420", "127.0.0.1:7421:7421"]
    networks: [service, storage]
    depends_on:
      postgres: { condition: service_healthy }
      minio: { condition: service_healthy }

  # Makes the workers a token of their own on the first start, so that they never hold the admin's.
  worker-token:
    <<: *layerguard
    entrypoint:
      - sh
      - -c
      - >-
        test -s /var/lib/layerguard/worker-token ||
        layerguard admin token create "workers-$$(date +%s)" --role worker >/var/lib/layerguard/worker-token
    environment:
      <<: *client
      LAYERGUARD_TOKEN: ${LAYERGUARD_TOKEN}
    volumes: ["worker-token:/var/lib/layerguard"]
    restart: "no"
    depends_on:
      coordinator: { condition: service_healthy }

  worker:
    <<: *worker
    command: [worker, --device, cpu]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    image: layerguard:0.1.0-cuda
    build: { context: .., dockerfile: infra/Dockerfile, target: cuda }
    command: [worker, --device, cuda]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

networks:
  service:
  # Workers are not on it.
  storage: { internal: true }

volumes:
  ledger:
  store:
  worker-token:
