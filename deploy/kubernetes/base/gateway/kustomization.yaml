resources: [../template, web-service.yaml]
nameSuffix: -gateway
labels:
  - includeSelectors: true
    pairs: {app.kubernetes.io/component: gateway, antiphon/role: gateway}
patches:
  - path: deployment.yaml
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: gateway}
  # Clients get one stable address.
  - target: {kind: Service, name: antiphon}
    patch: |
      - {op: remove, path: /spec/clusterIP}
