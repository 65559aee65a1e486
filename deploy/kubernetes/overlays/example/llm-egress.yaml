# The predictor needs the same for HTTP tools, web search or a remote MCP server, the gateway for
# webhooks, and tts for a remote voice.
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
