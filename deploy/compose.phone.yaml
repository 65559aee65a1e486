# SIP for the gateway: docker compose -f deploy/compose.yaml -f deploy/compose.phone.yaml up
# It will not start until [phone] in antiphon.toml has allow, users or trunk: see docs/sip.md.
services:
  gateway:
    # The SDP names these ports, so they are the same inside and out.
    ports:
      - ${ANTIPHON_PHONE_ADDRESS:?set it to the IP address of this machine that phones call}:5060:5060/udp
      - ${ANTIPHON_PHONE_ADDRESS}:5060-5061:5060-5061/tcp
      - ${ANTIPHON_PHONE_ADDRESS}:10000-10019:10000-10019/udp
    environment:
      ANTIPHON_PHONE__SIP_PORT: "5060"
      ANTIPHON_PHONE__RTP_PORTS: "[10000, 10019]"
      ANTIPHON_PHONE__PUBLIC_HOST: ${ANTIPHON_PHONE__PUBLIC_HOST:-${ANTIPHON_PHONE_ADDRESS}}
      ANTIPHON_PHONE__TRUNK__PASSWORD:
      ANTIPHON_PHONE__TLS__CERT: # such as /etc/antiphon-sip/sip.crt
      ANTIPHON_PHONE__TLS__KEY:
    volumes: ["./sip-tls:/etc/antiphon-sip:ro"]
