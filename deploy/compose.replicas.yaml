# Two gateways behind a proxy, and two of asr. SIP needs a single gateway, so this excludes it.
#   docker compose -f compose.yaml -f compose.replicas.yaml up
services:
  gateway:
    scale: 2
    ports: !reset []
    environment: # the proxy carries no UDP, so WebRTC needs TURN: see docs/webrtc.md
      ANTIPHON_WEBRTC__ENABLED: ${ANTIPHON_WEBRTC__ENABLED:-false}

  asr:
    scale: 2

  proxy:
    image: haproxy:3.0
    restart: unless-stopped
    command: haproxy -f /etc/haproxy.cfg
    ports: ["127.0.0.1:7710:7710", "127.0.0.1:7711:7711"]
    volumes: ["./haproxy.cfg:/etc/haproxy.cfg:ro"]
    depends_on: {gateway: {condition: service_healthy}} # it is slow to ask again for a missing name
    stop_signal: SIGUSR1 # it stops first, and so must let calls finish
    stop_grace_period: 30s
