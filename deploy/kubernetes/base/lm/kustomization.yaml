resources: [../template]
nameSuffix: -lm
labels:
  - includeSelectors: true
    pairs: {app.kubernetes.io/component: lm, antiphon/role: stage}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: lm}
      - op: add
        path: /spec/template/spec/containers/0/resources
        value: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 768Mi}}
