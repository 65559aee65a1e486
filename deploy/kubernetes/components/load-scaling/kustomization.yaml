# Adds pods to a stage by the load that gateways admit calls by, before they would refuse any.
# It needs prometheus-adapter with adapter-values.yaml. While that metric is missing, no stage shrinks.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: HorizontalPodAutoscaler, labelSelector: antiphon/role=stage}
    patch: |
      - op: add
        path: /spec/metrics/-
        value:
          type: Pods
          pods:
            metric: {name: antiphon_load}
            target: {type: AverageValue, averageValue: 200m}
