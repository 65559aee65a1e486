resources: [../template]
nameSuffix: -llm
labels:
  - includeSelectors: true
    pairs: {app.kubernetes.io/component: llm, antiphon/role: stage}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: llm}
      - op: add
        path: /spec/template/spec/containers/0/resources
        value: {requests: {cpu: "1", memory: 1Gi}, limits: {memory: 2Gi}}
