# Over deploy/compose.yaml where no registry answers. Its paths start from there.
x-debian: &debian
  context: stand_ins
  args: &base {BASE: "${COMPOSE_PROJECT_NAME}:base"}

services:
  models:
    build: {args: *base}

  gateway:
    build: {args: *base}

  redis:
    image: ${COMPOSE_PROJECT_NAME}:redis
    build:
      <<: *debian
      args: {<<: *base, PACKAGE: redis-server}

  prometheus:
    image: ${COMPOSE_PROJECT_NAME}:prometheus
    build:
      <<: *debian
      args: {<<: *base, PACKAGE: prometheus}
    entrypoint: [prometheus]

  jaeger:
    image: ${COMPOSE_PROJECT_NAME}:local
    pull_policy: never
    entrypoint: [python, /stand_ins/jaeger.py]
    volumes: ["./stand_ins:/stand_ins:ro"]

  grafana:
    profiles: [never] # neither Debian nor conda-forge has it
