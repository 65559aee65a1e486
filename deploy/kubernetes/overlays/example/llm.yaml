# With a remote LLM, this service loads no model.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: antiphon-llm
spec:
  template:
    spec:
      containers:
        - name: antiphon
          env:
            - name: ANTIPHON_LLM_API_KEY
              valueFrom:
                secretKeyRef: {name: antiphon-llm, key: key}
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 512Mi}
