# docker compose up                         the demo: synthetic documents and simulated agents
# DATA=my-data docker compose up            your own data folder, with its veriroute.toml
# docker compose up -d --force-recreate     after a change to .env or veriroute.toml
# docs/kafka.md has the rest.
name: veriroute

x-environment: &environment
  VERIROUTE_RUNTIME: kafka
  VERIROUTE_HOME: /var/lib/veriroute
  VERIROUTE_DATA: /data
  VERIROUTE_INGEST__PROJECT: ${DATA:-sample} # every data folder is /data here
  VERIROUTE_KAFKA__BOOTSTRAP_SERVERS: ${VERIROUTE_KAFKA__BOOTSTRAP_SERVERS:-kafka:19092}
  VERIROUTE_REDIS__URL: ${VERIROUTE_REDIS__URL:-redis://redis:6379/0}
  VERIROUTE_METRICS__HOST: 0.0.0.0
  VERIROUTE_METRICS__PORT: "9420"

# /data is the folder DATA or, without one, the demo's volume. A mount cannot be conditional, so
# both are always made, and the one that is not wanted lands elsewhere.
x-own-data: &own-data
  type: bind
  source: ${DATA:-deploy}
  target: /unused${DATA:+/../data}
  read_only: true
  bind: { create_host_path: false }

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *confined
  build: &build
    context: .
    dockerfile: deploy/Dockerfile
    target: serve
  environment: *environment
  env_file:
    # A login is for the server below. With another address, its file's name matches nothing.
    - { path: "deploy/kafka${VERIROUTE_KAFKA__BOOTSTRAP_SERVERS:+-unused}.env", required: false }
    - { path: "deploy/redis${VERIROUTE_REDIS__URL:+-unused}.env", required: false }
    - { path: .env, required: false } # an LLM agent's key, and VERIROUTE_ settings
  volumes:
    - home:/var/lib/veriroute
    - cache:/home/veriroute/.cache
    - secrets:/secrets:ro
    - sample:/data${DATA:+-unused}:ro
    - *own-data
  extra_hosts: ["host.docker.internal:host-gateway"] # for an LLM on this machine
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
    setup: { condition: service_completed_successfully }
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

services:
  # Makes the passwords of Kafka and Redis, and checks DATA or writes the demo's.
  setup:
    <<: *confined
    build: *build
    command: [python, -m, veriroute.cli.compose, /secrets, /data, "${DATA:-}"]
    volumes: ["secrets:/secrets", "sample:/data${DATA:+-unused}", *own-data]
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

  # On Linux any local user can connect to a container's address, so every listener that has one
  # needs a login. Only the container itself reaches LOCAL and CONTROLLER, as ANONYMOUS.
  kafka:
    <<: *confined
    image: apache/kafka:4.3.1
    user: appuser:10001 # the group that reads /secrets
    # Any KAFKA_ variable replaces all of the image's defaults.
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,LOCAL://127.0.0.1:9094,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092,LOCAL://127.0.0.1:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:SASL_PLAINTEXT,HOST:SASL_PLAINTEXT,LOCAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: LOCAL
      # PLAIN is the services' login. SCRAM is for those of `veriroute credential create`.
      KAFKA_LISTENER_NAME_INSIDE_SASL_ENABLED_MECHANISMS: PLAIN,SCRAM-SHA-512
      KAFKA_LISTENER_NAME_HOST_SASL_ENABLED_MECHANISMS: SCRAM-SHA-512
      KAFKA_LISTENER_NAME_INSIDE_PLAIN_SASL_JAAS_CONFIG: >-
        org.apache.kafka.common.security.plain.PlainLoginModule required
        user_veriroute="$${folder:/secrets:kafka}";
      KAFKA_LISTENER_NAME_INSIDE_SCRAM___SHA___512_SASL_JAAS_CONFIG: &scram >-
        org.apache.kafka.common.security.scram.ScramLoginModule required;
      KAFKA_LISTENER_NAME_HOST_SCRAM___SHA___512_SASL_JAAS_CONFIG: *scram
      KAFKA_CONFIG_PROVIDERS: folder
      KAFKA_CONFIG_PROVIDERS_FOLDER_CLASS: org.apache.kafka.common.config.provider.DirectoryConfigProvider
      KAFKA_AUTHORIZER_CLASS_NAME: org.apache.kafka.metadata.authorizer.StandardAuthorizer
      KAFKA_SUPER_USERS: User:veriroute;User:ANONYMOUS
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    volumes: ["kafka:/var/lib/kafka/data", "secrets:/secrets:ro"]
    ports: ["127.0.0.1:9092:9092"] # for agents and producers on this machine
    depends_on: &after-setup
      setup: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "127.0.0.1:9094"]
      interval: 15s
      timeout: 15s
      start_period: 90s
    stop_grace_period: 1m
    restart: unless-stopped

  redis:
    <<: *confined
    image: redis:8.10.1
    user: redis:10001
    # Without snapshots, which would keep a deleted document until the next one.
    command: [
      redis-server, /secrets/redis.conf, --appendonly, "yes", --appendfsync, always, --save, "",
      --maxmemory-policy, noeviction,
    ]
    volumes: ["redis:/data", "secrets:/secrets:ro"]
    depends_on: *after-setup
    healthcheck:
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cat /secrets/redis) redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 5m
    restart: unless-stopped

  prometheus:
    <<: *confined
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
    <<: *confined
    image: grafana/grafana:13.1.0
    # Read-only and without accounts, so there is no password to leave at its default.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_SNAPSHOTS_ENABLED: "false"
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
  cache:
  grafana:
  home:
  kafka:
  prometheus:
  redis:
  sample:
  secrets:
