apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: antiphon-phone
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: antiphon, antiphon/role: gateway}}
  policyTypes: [Ingress, Egress]
  ingress: # from anywhere: the gateway checks who calls
    - ports:
        - {protocol: UDP, port: 5060}
        - {protocol: TCP, port: 5060, endPort: 5061}
        - {protocol: UDP, port: 10000, endPort: 10019}
  egress: # the other end chooses its ports. Transfers through Twilio also need TCP 443
    - ports: [{protocol: UDP, port: 1024, endPort: 65535}, {protocol: TCP, port: 5060, endPort: 5061}]
