# The whole mesh on one machine, with traces and dashboards. docs/deploy.md is the manual.
name: antiphon

# What decides which models are needed. A variable with no value is passed on if it is set.
x-models: &models
  ANTIPHON_LLM__URL:
  ANTIPHON_LLM__MODEL:

x-environment: &environment
  <<: *models
  HF_HUB_OFFLINE: "1"
  ANTIPHON_HOST: 0.0.0.0
  ANTIPHON_PORT: "7710"
  ANTIPHON_HEALTH_PORT: "7712"
  ANTIPHON_METRICS_PORT: "9464"
  ANTIPHON_DRAIN_S: "30"
  ANTIPHON_REDIS: redis://redis:6379
  ANTIPHON_OTLP_ENDPOINT: http://jaeger:4317

x-stage-environment: &stage-environment
  <<: *environment
  ANTIPHON_INSECURE: "true" # a stage publishes no port, so only this project's network reaches it

x-build: &build
  context: ..
  dockerfile: deploy/Dockerfile
  target: runtime

x-container: &container
  image: ${COMPOSE_PROJECT_NAME}:local
  pull_policy: never # the gateway builds this image, and the models service the one with torch
  init: true # reaps what MCP servers leave behind
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *container
  restart: unless-stopped
  stop_grace_period: 40s # longer than the drain
  environment: *stage-environment
  volumes:
    - models:/models:ro
    - ./antiphon.toml:/etc/antiphon/antiphon.toml:ro
  depends_on:
    models: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, antiphon, health, "127.0.0.1:7712"]
    interval: 2m # each check takes half a second of CPU from the callers
    timeout: 15s
    start_period: 5m
    start_interval: 5s

x-gpu-service: &gpu-service
  <<: *service
  profiles: [gpu]
  image: ${COMPOSE_PROJECT_NAME}:local-gpu
  environment:
    <<: *stage-environment
    ANTIPHON_DEVICE: cuda
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

services:
  models:
    <<: *container
    image: ${COMPOSE_PROJECT_NAME}:local-torch
    build:
      <<: *build
      args: {EXTRAS: "train${EXTRAS:+,$EXTRAS}"}
    command: models pull --config /etc/antiphon/antiphon.toml
    environment:
      <<: *models
      HF_TOKEN:
    volumes:
      - models:/models
      - ./antiphon.toml:/etc/antiphon/antiphon.toml:ro

  gateway:
    <<: *service
    build:
      <<: *build
      args: [EXTRAS]
    command: serve gateway --config /etc/antiphon/antiphon.toml
    ports:
      - 127.0.0.1:7710:7710
      - 127.0.0.1:7711:7711
      - ${ANTIPHON_WEBRTC_ADDRESS:-127.0.0.1}:7711:7711/udp # answers name it, so it is the same inside
    env_file: [{path: gateway.env, required: false}] # the variables that agents' files name
    environment:
      <<: *environment
      ANTIPHON_GATEWAY__API_KEYS__DEFAULT: ${ANTIPHON_API_KEY:?choose an API key, and set it in the environment or in deploy/.env}
      ANTIPHON_GATEWAY__HTTP_PORT: "7711"
      ANTIPHON_WEBRTC__PORT: "7711"
      ANTIPHON_WEBRTC__PUBLIC_HOST: ${ANTIPHON_WEBRTC__PUBLIC_HOST:-${ANTIPHON_WEBRTC_ADDRESS:-127.0.0.1}}
      ANTIPHON_GATEWAY__RECORDINGS: /recordings
      ANTIPHON_GATEWAY__AGENTS: /etc/antiphon/agents
      ANTIPHON_DATA_DIR: /data # the call log, and the webhook's secret
      ANTIPHON_PHONE__TWILIO__AUTH_TOKEN:
      ANTIPHON_ADDRESSES__ASR: asr:7710
      ANTIPHON_ADDRESSES__PREDICTOR: predictor:7710
      ANTIPHON_ADDRESSES__LLM: llm:7710
      ANTIPHON_ADDRESSES__LM: lm:7710
      ANTIPHON_ADDRESSES__ACOUSTIC: acoustic:7710
      ANTIPHON_ADDRESSES__VOCODER: vocoder:7710
      ANTIPHON_ADDRESSES__TTS: tts:7710
      ANTIPHON_ADDRESSES__PRONUNCIATION: pronunciation:7710
    volumes:
      - models:/models:ro
      - recordings:/recordings
      - calls:/data
      - ./antiphon.toml:/etc/antiphon/antiphon.toml:ro
      - ./agents:/etc/antiphon/agents:ro
    # Compose stops in reverse order, so the stages are still there while calls drain.
    depends_on: [asr, predictor, llm, lm, acoustic, vocoder, tts, pronunciation]

  asr:
    <<: *service
    command: serve asr --config /etc/antiphon/antiphon.toml
    environment:
      <<: *stage-environment
      ANTIPHON_ASR_API_KEY:

  predictor:
    <<: *service
    command: serve predictor --config /etc/antiphon/antiphon.toml
    environment:
      <<: *stage-environment
      EXA_API_KEY:
    volumes:
      - models:/models:ro
      - ./antiphon.toml:/etc/antiphon/antiphon.toml:ro
      - ./agents:/etc/antiphon/agents:ro # for their documents

  llm:
    <<: *service
    command: serve llm --config /etc/antiphon/antiphon.toml
    env_file: [{path: llm.env, required: false}] # the keys that llm.fallbacks name
    environment:
      <<: *stage-environment
      ANTIPHON_LLM_API_KEY:

  lm:
    <<: *service
    command: serve lm --config /etc/antiphon/antiphon.toml

  acoustic:
    <<: *service
    command: serve acoustic --config /etc/antiphon/antiphon.toml

  vocoder:
    <<: *service
    command: serve vocoder --config /etc/antiphon/antiphon.toml

  # Idle unless antiphon.toml names an engine; until then it may be scaled to 0.
  tts:
    <<: *service
    command: serve tts --config /etc/antiphon/antiphon.toml
    environment:
      <<: *stage-environment
      ANTIPHON_TTS_API_KEY:

  pronunciation:
    <<: *service
    image: ${COMPOSE_PROJECT_NAME}:local-torch
    command: serve pronunciation --config /etc/antiphon/antiphon.toml
    cpu_shares: 64 # learning a word gives way to callers

  # These answer to the names of the CPU stages, as further replicas.
  asr-gpu:
    <<: *gpu-service
    build:
      <<: *build
      args: {GPU: "1"}
    command: serve asr --config /etc/antiphon/antiphon.toml
    networks: {default: {aliases: [asr]}}
    environment:
      <<: *stage-environment
      ANTIPHON_DEVICE: cuda
      ANTIPHON_ASR_API_KEY:

  llm-gpu:
    <<: *gpu-service
    command: serve llm --config /etc/antiphon/antiphon.toml
    env_file: [{path: llm.env, required: false}] # the keys that llm.fallbacks name
    networks: {default: {aliases: [llm]}}
    environment:
      <<: *stage-environment
      ANTIPHON_DEVICE: cuda
      ANTIPHON_LLM_API_KEY:

  redis:
    image: redis:7.4
    restart: unless-stopped
    # Only cached tool results and saved calls have a TTL, so no taught pronunciation is ever evicted.
    # The size holds them, and pronunciation.capacity entries with recordings of 2.5 s.
    command: >-
      redis-server --port 6379 --protected-mode no --dir /data --appendonly yes --appendfsync always
      --maxmemory 1gb --maxmemory-policy volatile-lru
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  jaeger:
    image: jaegertracing/all-in-one:1.62.0
    restart: unless-stopped
    command: --collector.otlp.grpc.host-port=0.0.0.0:4317 --memory.max-traces=20000
    ports: ["127.0.0.1:16686:16686"]

  prometheus:
    image: prom/prometheus:v2.53.4
    restart: unless-stopped
    command: >-
      --config.file=/etc/prometheus/prometheus.yml --storage.tsdb.path=/prometheus
      --enable-feature=exemplar-storage
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    image: grafana/grafana:12.2.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment: # read-only and with no accounts, so there is no password to leave unchanged
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/conversations.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro

  searxng:
    profiles: [searxng]
    image: searxng/searxng
    restart: unless-stopped
    environment:
      SEARXNG_SECRET:
    volumes: ["./searxng/settings.yml:/etc/searxng/settings.yml:ro"]

volumes:
  models:
  calls:
  recordings:
  redis:
  prometheus:
