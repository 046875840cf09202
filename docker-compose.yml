# Feedport with PostgreSQL, Redis and an S3 store. Secrets and settings come from .env: see docs/operating.md.
name: feedport

x-feedport: &feedport
  build: .
  init: true
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL: postgres://feedport:${POSTGRES_PASSWORD:?}@postgres/feedport
    REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
    FEEDPORT_SECRET_KEY: ${FEEDPORT_SECRET_KEY:?}
    FEEDPORT_ENCRYPTION_KEYS: ${FEEDPORT_ENCRYPTION_KEYS:?}
    FEEDPORT_BUCKET: s3://feedport
    FEEDPORT_BUCKET_ENDPOINT: http://store:8333
    FEEDPORT_BUCKET_KEY: ${S3_ACCESS_KEY:?}
    FEEDPORT_BUCKET_SECRET: ${S3_SECRET_KEY:?}
    FEEDPORT_OUTBOX: /outbox
    FEEDPORT_LOG_FORMAT: ${FEEDPORT_LOG_FORMAT:-json}
    FEEDPORT_LOG_LEVEL: ${FEEDPORT_LOG_LEVEL:-info}
  volumes:
    - outbox:/outbox
  depends_on:
    prepare:
      condition: service_completed_successfully

x-check: &check
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 30s

services:
  prepare:
    <<: *feedport
    command: feedport prepare
    restart: "no"
    volumes:
      - outbox:/outbox
      - backups:/backups
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy
      store:
        condition: service_healthy

  web:
    <<: *feedport
    ports:
      - 127.0.0.1:8000:8000 # for a proxy that ends TLS
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *feedport
    command: >-
      celery --quiet --app portal worker --queues exports --concurrency ${WORKER_PROCESSES:-2}
      --without-gossip --without-mingle --without-heartbeat
    stop_grace_period: 2m
    healthcheck:
      <<: *check
      interval: 60s
      test: [CMD, feedport, ready, database, broker, storage]

  # Beat, and the worker that ticks, sends alerts and clears up. There is only ever one.
  beat:
    <<: *feedport
    container_name: feedport-beat
    command: >-
      celery --quiet --app portal worker --beat --queues upkeep --concurrency 2
      --without-gossip --without-mingle --without-heartbeat
    healthcheck:
      <<: *check
      interval: 60s
      test: [CMD, feedport, ready, beat]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: feedport
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *check
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, feedport]

  redis:
    image: redis:7.4
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --requirepass, "${REDIS_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    volumes:
      - redis:/data
    healthcheck:
      <<: *check
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  # Only its S3 gateway is open to the other containers: port 8333, which asks for the keys, and its gRPC port.
  store:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: >-
      server -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumePreallocate=false
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?}
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?}
    volumes:
      - store:/data
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

volumes:
  backups:
  outbox:
  postgres:
  redis:
  store:
