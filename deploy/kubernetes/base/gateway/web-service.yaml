# Apart from the gRPC Service, because ingress controllers choose a protocol for a whole Service.
apiVersion: v1
kind: Service
metadata:
  name: antiphon-web
spec:
  ports:
    - {name: http, port: 7711, targetPort: http}
