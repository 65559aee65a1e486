# Over deploy/compose.replicas.yaml where no registry answers.
services:
  proxy:
    image: ${COMPOSE_PROJECT_NAME}:haproxy
    build:
      context: stand_ins
      args: {BASE: "${COMPOSE_PROJECT_NAME}:base", PACKAGE: haproxy}
