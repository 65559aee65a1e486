resources: [../template]
nameSuffix: -vocoder
labels:
  - includeSelectors: true
    pairs: {app.kubernetes.io/component: vocoder, antiphon/role: stage}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: vocoder}
      - op: add
        path: /spec/template/spec/containers/0/resources
        value: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 1Gi}}
