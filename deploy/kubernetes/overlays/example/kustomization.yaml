# Secrets, an agent, ingress, mutual TLS and a remote LLM. Copy this folder, and run its make-secrets.
namespace: antiphon
resources: [../../base, ingress.yaml, llm-egress.yaml]
components: [../../components/mesh-tls]
images:
  - {name: antiphon, newName: your-registry/antiphon}
  - {name: antiphon-torch, newName: your-registry/antiphon-torch}
configMapGenerator:
  - name: antiphon-settings
    behavior: merge
    literals:
      - ANTIPHON_LLM__URL=https://llm.example.com/v1
      - ANTIPHON_LLM__MODEL=your-model
      - ANTIPHON_OTLP_ENDPOINT=http://jaeger.monitoring:4317
      - ANTIPHON_GATEWAY__MAX_CONVERSATIONS=8
  - name: antiphon-agents
    behavior: merge
    files: [agents/reception.toml]
secretGenerator:
  - name: antiphon-gateway-env
    envs: [secrets/gateway.env]
  - name: antiphon-api-keys
    envs: [secrets/api-keys.env]
  - name: antiphon-llm
    envs: [secrets/llm.env]
  - name: antiphon-mesh-tls
    files: [secrets/tls.crt, secrets/tls.key, secrets/ca.crt]
patches:
  - path: llm.yaml
  - patch: |
      apiVersion: v1
      kind: Service
      metadata:
        name: antiphon-gateway
        annotations: {traefik.ingress.kubernetes.io/service.serversscheme: h2c}
