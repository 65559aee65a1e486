resources: [../template]
nameSuffix: -pronunciation
labels:
  - includeSelectors: true
    pairs: {app.kubernetes.io/component: pronunciation, antiphon/role: stage}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: pronunciation}
      - {op: replace, path: /spec/template/spec/containers/0/image, value: antiphon-torch}
      - op: add
        path: /spec/template/spec/containers/0/resources
        value: {requests: {cpu: 50m, memory: 1536Mi}, limits: {memory: 2560Mi}}
  # It learns in spare time and takes no part in a turn, so its CPU use is no reason to scale.
  - patch: |
      $patch: delete
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {name: antiphon}
