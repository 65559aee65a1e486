apiVersion: v1
kind: Service
metadata:
  name: antiphon
spec:
  clusterIP: None # the name resolves to every ready pod, and the gateway takes turns among them
  ports:
    - {name: grpc, port: 7710, targetPort: grpc}
