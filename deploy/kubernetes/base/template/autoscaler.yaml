apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: antiphon
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: antiphon}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    scaleDown: # slowly, since a pod that goes cuts the streams that outlast its drain
      stabilizationWindowSeconds: 600
      policies: [{type: Pods, value: 1, periodSeconds: 120}]
