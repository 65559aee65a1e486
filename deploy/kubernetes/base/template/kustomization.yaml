# What the nine services share. Each one's folder adds its name, labels, command and resources.
resources: [deployment.yaml, service.yaml, autoscaler.yaml, disruption-budget.yaml]
