namespace: antiphon
resources:
  - namespace.yaml
  - gateway
  - asr
  - predictor
  - llm
  - lm
  - acoustic
  - vocoder
  - tts
  - pronunciation
  - redis.yaml
  - postgres.yaml
  - network-policies.yaml
labels:
  - includeSelectors: true
    pairs: {app.kubernetes.io/name: antiphon}
images:
  - {name: antiphon, newTag: 0.1.0}
  - {name: antiphon-torch, newTag: 0.1.0}
configMapGenerator:
  - name: antiphon-settings
    envs: [settings.env]
  - name: antiphon-agents
    options: {disableNameSuffixHash: true} # so that an edit restarts no pod
patches:
  # The network policies guard the stages. components/mesh-tls replaces this with certificates.
  - target: {kind: Deployment, labelSelector: antiphon/role=stage}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env
        value: [{name: ANTIPHON_INSECURE, value: "true"}]
  # The gateway reads the agents' files, and the predictor their documents.
  - target: {kind: Deployment, labelSelector: "app.kubernetes.io/component in (gateway, predictor)"}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: agents, mountPath: /etc/antiphon/agents, readOnly: true}
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: agents, configMap: {name: antiphon-agents}}
