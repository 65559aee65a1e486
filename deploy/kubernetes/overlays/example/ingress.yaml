# TLS ends here. The Secret antiphon-public-tls is yours to supply.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: antiphon
  annotations: {traefik.ingress.kubernetes.io/router.entrypoints: websecure}
spec:
  ingressClassName: traefik
  tls:
    - hosts: [voice.example.com, grpc.voice.example.com]
      secretName: antiphon-public-tls
  rules:
    - host: voice.example.com # the page, WebSockets and the HTTP API
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: antiphon-web-gateway, port: {name: http}}
    - host: grpc.voice.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: antiphon-gateway, port: {name: grpc}}
