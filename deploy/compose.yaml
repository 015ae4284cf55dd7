# A whole deployment on one machine, fed with synthetic posts: docker compose -p mumd -f deploy/compose.yaml up
# Kafka and Valkey have no passwords, so only the dashboard is published, and only on loopback.

x-mumd: &mumd
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    MUMD_KAFKA: kafka:9092
    MUMD_TOPIC: posts
    MUMD_REDIS: redis://valkey:6379/0
    MUMD_SNAPSHOTS: /var/lib/mumd/snapshots
  depends_on:
    topic: {condition: service_completed_successfully}
    valkey: {condition: service_healthy}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 15s
      timeout: 15s
      retries: 10
    restart: unless-stopped

  topic:
    image: apache/kafka:4.1.1
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092
      --create --if-not-exists --topic posts --partitions 6
    depends_on:
      kafka: {condition: service_healthy}

  valkey:
    image: valkey/valkey:9
    # A power cut costs at most the last second of commits, and those posts are read again from Kafka.
    command: valkey-server --appendonly yes --appendfsync everysec --save "" --maxmemory-policy noeviction
    volumes: ["valkey:/data"]
    healthcheck:
      test: [CMD-SHELL, "valkey-cli ping | grep PONG"]
      interval: 5s
      retries: 60
    stop_grace_period: 60s
    restart: unless-stopped

  # For more workers, add --scale worker=3.
  worker:
    <<: *mumd
    command: [run]
    volumes: ["worker:/var/lib/mumd"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:9464/readyz')"]
      start_period: 60s
    stop_grace_period: 60s
    restart: unless-stopped

  dashboard:
    <<: *mumd
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    restart: unless-stopped

  # Remove this service before real posts arrive.
  feed:
    <<: *mumd
    entrypoint: [sh, -c]
    command:
      - mumd demo --posts 200000 --write /tmp/posts.jsonl && exec mumd publish /tmp/posts.jsonl --speed 10000

volumes:
  kafka:
  valkey:
  worker:
