# Web search or a remote MCP server needs the same for the predictor, and a remote voice for tts.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: antiphon-remote-llm
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: antiphon, app.kubernetes.io/component: llm}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}]
