resources: [../template]
nameSuffix: -predictor
labels:
  - includeSelectors: true
    pairs: {app.kubernetes.io/component: predictor, antiphon/role: stage}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: predictor}
      - op: add
        path: /spec/template/spec/containers/0/resources
        value: {requests: {cpu: 200m, memory: 256Mi}, limits: {memory: 768Mi}}
