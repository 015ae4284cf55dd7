# Adds a replica and three Sentinels to compose.yaml, and points mumd at the Sentinels:
#   docker compose -p mumd -f deploy/compose.yaml -f deploy/compose.replicated.yaml up
# Try a failover with `docker compose -p mumd pause valkey`. In production, give each its own machine.

x-through-sentinel: &through-sentinel
  environment:
    MUMD_REDIS: redis+sentinel://sentinel-1:26379,sentinel-2:26379,sentinel-3:26379/mumd
  depends_on:
    sentinel-1: {condition: service_started}
    sentinel-2: {condition: service_started}
    sentinel-3: {condition: service_started}

x-sentinel: &sentinel
  image: valkey/valkey:9
  # Sentinel keeps its state in its settings file, so each needs a copy that lasts.
  command: [sh, -c, "test -f sentinel.conf || cp /etc/sentinel.conf .; exec valkey-server sentinel.conf --sentinel"]
  depends_on:
    valkey: {condition: service_healthy}
  restart: unless-stopped

services:
  valkey:
    command: >-
      valkey-server --replica-announce-ip valkey
      --appendonly yes --appendfsync everysec --save "" --maxmemory-policy noeviction

  replica:
    image: valkey/valkey:9
    command: >-
      valkey-server --replicaof valkey 6379 --replica-announce-ip replica
      --appendonly yes --appendfsync everysec --save "" --maxmemory-policy noeviction
    volumes: ["replica:/data"]
    stop_grace_period: 60s
    restart: unless-stopped

  sentinel-1:
    <<: *sentinel
    volumes: ["sentinel-1:/data", "./sentinel.conf:/etc/sentinel.conf:ro"]
  sentinel-2:
    <<: *sentinel
    volumes: ["sentinel-2:/data", "./sentinel.conf:/etc/sentinel.conf:ro"]
  sentinel-3:
    <<: *sentinel
    volumes: ["sentinel-3:/data", "./sentinel.conf:/etc/sentinel.conf:ro"]

  worker: *through-sentinel
  dashboard: *through-sentinel

volumes:
  replica:
  sentinel-1:
  sentinel-2:
  sentinel-3:
