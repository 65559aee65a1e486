# Idle unless the settings name an engine. For Kokoro, request 2 CPUs and 1Gi.
resources: [../template]
nameSuffix: -tts
labels:
  - includeSelectors: true
    pairs: {app.kubernetes.io/component: tts, antiphon/role: stage}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: tts}
      - op: add
        path: /spec/template/spec/containers/0/resources
        value: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 2Gi}}
