# docker compose up                   the demo: synthetic documents and simulated agents
# DATA=./my-data docker compose up    your own data folder, with its veriroute.toml
# docs/kafka.md has the rest.
name: veriroute

x-environment: &environment
  VERIROUTE_RUNTIME: kafka
  VERIROUTE_HOME: /var/lib/veriroute
  VERIROUTE_DATA: /data
  VERIROUTE_INGEST__PROJECT: ${DATA:-sample} # every data folder is /data here
  VERIROUTE_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
  VERIROUTE_REDIS__URL: redis://redis:6379/0
  VERIROUTE_METRICS__HOST: 0.0.0.0
  VERIROUTE_METRICS__PORT: "9420"

x-service: &service
  build: &build
    context: .
    dockerfile: deploy/Dockerfile
    target: serve
  environment: *environment
  env_file:
    - { path: .env, required: false } # an LLM agent's key, and VERIROUTE_ settings
  volumes:
    - home:/var/lib/veriroute
    - ${DATA:-sample}:/data:ro
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
    sample: { condition: service_completed_successfully }
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - >-
        import os, http.client as http;
        server = http.HTTPConnection("127.0.0.1", int(os.environ["VERIROUTE_METRICS__PORT"]));
        server.request("GET", "/healthz");
        raise SystemExit(server.getresponse().status != 200)
    interval: 15s
    timeout: 10s
    start_period: 60s
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # Writes the demo's data, unless the folder has anything in it.
  sample:
    build: *build
    command: [sh, -c, "ls -A /data | grep -q . || veriroute init /data --sample"]
    volumes: ["${DATA:-sample}:/data"]
    network_mode: none

  reader:
    <<: *service
    command: [veriroute, serve, reader]

  ingest:
    <<: *service
    command: [veriroute, serve, ingest]

  ensemble:
    <<: *service
    command: [veriroute, serve, ensemble]

  scorer:
    <<: *service
    command: [veriroute, serve, scorer]

  resolver:
    <<: *service
    command: [veriroute, serve, resolver]

  assigner:
    <<: *service
    command: [veriroute, serve, assigner]

  trainer:
    <<: *service
    build: { <<: *build, target: train }
    command: [veriroute, serve, trainer]

  agents:
    <<: *service
    command: [veriroute, serve, agents]

  gateway:
    <<: *service
    command: [veriroute, serve, gateway]
    environment:
      <<: *environment
      VERIROUTE_GATEWAY__HOST: 0.0.0.0
      VERIROUTE_GATEWAY__PORT: "8420"
    ports: ["127.0.0.1:8420:8420"]

  kafka:
    image: apache/kafka:4.3.1
    # Any KAFKA_ variable replaces all of the image's defaults.
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    volumes: ["kafka:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9092:9092"] # for agents and producers on this machine
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 15s
      start_period: 90s
    stop_grace_period: 1m
    restart: unless-stopped

  redis:
    image: redis:8.10.1
    user: redis
    # Without snapshots, which would keep a deleted document until the next one.
    command: [
      redis-server, --appendonly, "yes", --appendfsync, always, --save, "",
      --maxmemory-policy, noeviction,
    ]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 5m
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.13.2
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      test: [CMD, promtool, check, ready]
      interval: 15s
    restart: unless-stopped

  grafana:
    image: grafana/grafana:13.1.0
    # Read-only and without accounts, so there is no password to leave at its default.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]
      interval: 15s
      start_period: 60s
    restart: unless-stopped

volumes:
  grafana:
  home:
  kafka:
  prometheus:
  redis:
  sample:
