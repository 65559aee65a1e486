resources: [../template]
nameSuffix: -acoustic
labels:
  - includeSelectors: true
    pairs: {app.kubernetes.io/component: acoustic, antiphon/role: stage}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: acoustic}
      - op: add
        path: /spec/template/spec/containers/0/resources
        value: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 512Mi}}
