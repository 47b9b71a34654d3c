# Apache Kafka, Valkey and kinflow on one machine. docs/operations.md has the commands.
name: kinflow

services:
  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data/logs
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]

  topic: # kinflow creates none; this waits up to a minute for the broker
    image: apache/kafka:4.1.0
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092
      --create --if-not-exists --topic events --partitions 4
    depends_on: [kafka]

  valkey: # it keeps nothing on disk: the pipeline refills an empty store
    image: valkey/valkey:8.1
    restart: unless-stopped
    command: [valkey-server, --save, "", --requirepass, "${KINFLOW_REDIS_PASSWORD:?see docs/operations.md}"]
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 5s

  kinflow:
    build: {context: ., dockerfile: k8s/Dockerfile}
    image: kinflow
    restart: unless-stopped
    command: [kinflow, run, --kafka, "kafka:19092", --topic, events]
    environment:
      KINFLOW_REDIS: redis://:${KINFLOW_REDIS_PASSWORD}@valkey:6379
      KINFLOW_HTTP__HOST: 0.0.0.0
      KINFLOW_HTTP__READ_TOKEN: ${KINFLOW_HTTP__READ_TOKEN:?see docs/operations.md}
      KINFLOW_HTTP__WRITE_TOKEN: ${KINFLOW_HTTP__WRITE_TOKEN:?see docs/operations.md}
    ports: ["127.0.0.1:6580:6580"]
    volumes: ["home:/data"]
    shm_size: 2560m # Ray's object store
    stop_grace_period: 3m
    healthcheck:
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:6580/live"]
      start_period: 1m
    depends_on:
      topic: {condition: service_completed_successfully}
      valkey: {condition: service_healthy}

volumes:
  kafka:
  home:
