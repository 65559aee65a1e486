resources: [../template]
nameSuffix: -asr
labels:
  - includeSelectors: true
    pairs: {app.kubernetes.io/component: asr, antiphon/role: stage}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: asr}
      - op: add
        path: /spec/template/spec/containers/0/resources
        value: {requests: {cpu: "1", memory: 1Gi}, limits: {memory: 2Gi}}
