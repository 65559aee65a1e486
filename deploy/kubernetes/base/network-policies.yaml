# Selects every pod, so all that is not allowed here or below is denied. Probes need no rule.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: antiphon-default
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: antiphon}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
      ports: [{port: 9464}]
  egress:
    - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
      ports: [{port: 4317}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}] # the resolver's place varies
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: antiphon-gateway
spec:
  podSelector: {matchLabels: {antiphon/role: gateway}}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7710}, {port: 7711}] # from anywhere: API keys guard these
  egress:
    - to: [{podSelector: {matchLabels: {antiphon/role: stage}}}]
      ports: [{port: 7710}]
    - to: [{podSelector: {matchLabels: {app.kubernetes.io/component: postgres}}}]
      ports: [{port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: antiphon-stages
spec:
  podSelector: {matchLabels: {antiphon/role: stage}}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {matchLabels: {antiphon/role: gateway}}}]
      ports: [{port: 7710}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: antiphon-redis-clients
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [gateway, lm, predictor, pronunciation, tts]}
  policyTypes: [Egress]
  egress:
    - to: [{podSelector: {matchLabels: {app.kubernetes.io/component: redis}}}]
      ports: [{port: 6379}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: antiphon-redis
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: redis}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [gateway, lm, predictor, pronunciation, tts]}
      ports: [{port: 6379}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: antiphon-postgres
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: postgres}}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {matchLabels: {antiphon/role: gateway}}}]
      ports: [{port: 5432}]
