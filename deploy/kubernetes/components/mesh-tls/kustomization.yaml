# Mutual TLS between the gateway and the stages. It needs a Secret antiphon-mesh-tls that holds
# tls.crt, tls.key and ca.crt, for the name "antiphon" and for use by both servers and clients.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, labelSelector: antiphon/role}
    path: deployment.yaml
