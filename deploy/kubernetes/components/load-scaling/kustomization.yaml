# Adds pods to a stage by the load that gateways admit calls by, before they would refuse any.
# It needs an adapter, such as prometheus-adapter, that serves antiphon_load as a metric of pods.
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
